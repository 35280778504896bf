// Replaces linpack's cpu.cpp, to run on a CPU what the solver does on a GPU: queued work,
// tournament pivoting, and staged or queued messages. Work is put off for as long as the marks
// allow, so a missing wait gives a wrong answer every time.
//
//   eager: a queue, "urgent" or "bulk", that instead runs as soon as it may
//   route: "staged", "direct" or "queued"; or "chosen", as on GPUs with the next two
//   gpus: how many the ranks take in turn
//   nccl: "absent" if it was built without
//   group: how many ranks meet in a round of the tournament
//   ignored_mark: a mark that nothing waits for
//   planted_error: added to one element after the first product
//
// The note `winners` gives the rows that each tournament chose, as "FIRST: ROW ROW ...;".
#include <deque>
#include <map>
#include <utility>

#include "cpu_backend.hpp"
#include "gpu_route.hpp"
#include "solver.hpp"

using namespace shakedown;

namespace {

Route route_of(Case& run) {
    const std::string route = run.has("route") ? run.text("route") : "staged";
    if (route == "chosen") {
        return choose_gpu_route(run, !run.has("nccl"), {char(world::rank() % run.integer("gpus"))});
    }
    return route == "queued" ? Route::queued : route == "direct" ? Route::direct : Route::staged;
}

class QueuedBackend : public CpuBackend {
public:
    explicit QueuedBackend(Case& run)
        : eager_(run.has("eager") ? run.text("eager") : ""),
          route_(route_of(run)),
          ignored_mark_(run.has("ignored_mark") ? run.integer("ignored_mark") : -1),
          planted_error_(run.has("planted_error") ? run.number("planted_error") : 0) {}

    bool works_in_background() const override { return true; }
    Route route() const override { return route_; }

    std::shared_ptr<void> allocate_bytes(Place, std::size_t bytes) override {
        void* not_numbers = std::memset(std::malloc(bytes), 0xff, bytes);
        return {not_numbers, [](void* data) { std::free(data); }};
    }

    void record(Queue queue, int mark) override { marks_[mark] = {queue, queues_[queue].given}; }
    void await(Queue queue, int mark) override {
        if (!marks_.contains(mark) || mark == ignored_mark_) return;
        give(queue, [this, until = marks_[mark]] { run(until.first, until.second); });
    }
    void drain(Queue queue) override { run(queue, queues_[queue].given); }

    void generate(Block to, const Share& share) override {
        give(Queue::urgent, [=, this] { CpuBackend::generate(to, share); });
    }
    void copy(void* to, const void* from, std::size_t bytes) override {
        give(Queue::urgent, [=, this] { CpuBackend::copy(to, from, bytes); });
    }
    void copy_lines(Block to, const int* to_lines, Block from, const int* from_lines,
                    int count) override {
        give(Queue::urgent,
             [=, this] { CpuBackend::copy_lines(to, to_lines, from, from_lines, count); });
    }
    void transpose(Block to, Block from) override {
        give(Queue::urgent, [=, this] { CpuBackend::transpose(to, from); });
    }
    void exchange(const Transfers& sends, const Transfers& receives) override {
        give(Queue::urgent, [=, this] { CpuBackend::exchange(sends, receives); });
    }
    std::vector<int> factor(Block panel) override {
        drain(Queue::urgent);
        return CpuBackend::factor(panel);
    }
    void divide_by_upper(Block square, Block l) override {
        give(Queue::urgent, [=, this] { CpuBackend::divide_by_upper(square, l); });
    }
    // As on a GPU, a solve uses what the triangle held when it was prepared.
    void prepare_lower(Block l) override {
        give(Queue::urgent,
             [=, this] { prepared_.assign(l.data, l.line(l.lines - 1) + l.length); });
    }
    void solve_lower(Block l, Block u) override {
        give(Queue::urgent, [=, this] {
            CpuBackend::solve_lower({prepared_.data(), l.lines, l.length, l.stride}, u);
        });
    }
    void subtract_product(Queue queue, Block a, Block l, Block u) override {
        give(queue, [=, this] {
            CpuBackend::subtract_product(queue, a, l, u);
            if (!a.empty()) a.data[0] += std::exchange(planted_error_, 0);
        });
    }
    void subtract_from_vector(double* y, Block u, const double* x) override {
        give(Queue::urgent, [=, this] { CpuBackend::subtract_from_vector(y, u, x); });
    }
    void solve_upper(Block u, double* y) override {
        give(Queue::urgent, [=, this] { CpuBackend::solve_upper(u, y); });
    }

private:
    struct Waiting {
        std::deque<Step> work;
        long given = 0, started = 0;
    };

    void give(Queue queue, Step work) {
        queues_[queue].work.push_back(std::move(work));
        ++queues_[queue].given;
        if (eager_ == (queue == Queue::urgent ? "urgent" : "bulk")) drain(queue);
    }

    void run(Queue queue, long until) {
        for (Waiting& waiting = queues_[queue]; waiting.started < until;) {
            const Step work = std::move(waiting.work.front());
            waiting.work.pop_front();
            ++waiting.started;
            work();
        }
    }

    std::string eager_;
    Route route_;
    int ignored_mark_;
    double planted_error_;
    std::vector<double> prepared_;
    std::map<Queue, Waiting> queues_;
    std::map<int, std::pair<Queue, long>> marks_;
};

}  // namespace

void benchmark(Case& run) {
    QueuedBackend backend(run);
    std::map<int, std::vector<int>> winners;
    measure(run, backend, [&](const Grid& grid, const System& system) {
        const SpreadFactoring factoring =
            run.has("group") ? factoring_by_tournament(run, backend, grid, run.integer("group"))
                             : factoring_by_tournament(run, backend, grid);
        const auto watched = [&, factoring](Messenger& messenger, Panel& panel, Block rows) {
            factoring(messenger, panel, rows);
            if (!grid.rows.owns(panel.first)) return;
            winners[panel.first] = Moves(panel.pivots, panel.first).square;
        };
        return block_cyclic_solver(backend, grid, system, watched, tuning_of(run, 2));
    });

    std::string own, all;
    for (const auto& [first, rows] : winners) {
        own += std::to_string(first) + ":";
        for (const int row : rows) own += " " + std::to_string(row);
        own += ";";
    }
    for (const std::string& text : world::gather(own)) all += text;
    run.note("winners", all);
}
