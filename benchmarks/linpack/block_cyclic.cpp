// Right-looking LU of [A b] with row pivoting, then back substitution. A rank stores its share
// by rows, so that swapping two moves contiguous memory. As in HPL, L is not kept.
//
// The bulk queue does nothing but the large matrix products, a chunk of columns at a time. All else
// is urgent: preparing the next chunk, and factoring and passing on the next panel.
#include <omp.h>

#include "panel_ring.hpp"
#include "row_swaps.hpp"
#include "solver.hpp"

namespace {

class BlockCyclic : public Solver {
public:
    BlockCyclic(Backend& backend, const Grid& grid, const System& system, SpreadFactoring factoring,
                Tuning tuning)
        : backend_(backend),
          grid_(grid),
          system_(system),
          factor_spread_(std::move(factoring)),
          look_ahead_(tuning.look_ahead),
          chunk_(grid.nb() * std::min(tuning.chunk, padded_columns() / grid.nb() + 1)),
          a_(allocate_rows(grid.rows.before(system.n))),
          u_(allocate_rows(grid.nb())),
          x_(allocate_rows(1)),
          y_(backend.allocate<double>(Place::device, grid.nb())),
          host_y_(backend.allocate<double>(Place::host, std::max(grid.nb(), x_.length))),
          panels_{{backend, grid, system.n}, {backend, grid, system.n}},
          messenger_(backend),
          ring_(messenger_, grid),
          swaps_(backend, messenger_, grid, chunk_) {}

    void generate() override {
        backend_.generate(a_, {system_, grid_.rows, grid_.columns, true});
        backend_.drain(Queue::urgent);
    }

    std::vector<double> solve() override {
        messenger_.traffic = {};
        start_panel(0);
        for (int first = 0; first < system_.n; first += grid_.nb()) {
            ring_.finish();
            eliminate(panel_at(first));
        }
        backend_.drain(Queue::bulk);
        return substitute_back();
    }

    const Traffic* traffic() const override { return &messenger_.traffic; }

private:
    // The marks say that U is ready for a product, and that the products are over which read one
    // of the two panels or wrote a chunk.
    static constexpr int u_ready = 0;
    int panel_used(int first) const { return 1 + first / grid_.nb() % 2; }
    int chunk_updated(int column) const { return 3 + column / chunk_; }

    // With zeros after b, because the fastest products need aligned ends.
    int padded_columns() const { return (grid_.columns.before(system_.n + 1) + 7) / 8 * 8; }

    Block allocate_rows(int count) {
        Block rows{nullptr, count, padded_columns(), stride_for(padded_columns())};
        rows.data =
            memory_.emplace_back(backend_.allocate<double>(Place::device, rows.size())).get();
        return rows;
    }

    Panel& panel_at(int first) { return panels_[first / grid_.nb() % 2]; }
    int width_at(int first) const { return std::min(grid_.nb(), system_.n - first); }

    Block rows_of_square(int first) const {
        return a_.some_lines(grid_.rows.before(first), width_at(first));
    }
    Block rows_below(const Panel& panel) const {
        return a_.some_lines(grid_.rows.before(panel.end()), panel.below().length);
    }

    void start_panel(int first) {
        Panel& panel = panel_at(first);
        backend_.await(Queue::urgent, panel_used(first));
        panel.first = first;
        panel.width = width_at(first);
        panel.values = panel.shaped_for(grid_.rows, system_.n, panel.buffer.on_device());
        panel.pivots.resize(panel.width);
        if (grid_.columns.owns(first)) factor(panel);
        ring_.start(panel);
    }

    void factor(Panel& panel) {
        const int column = grid_.columns.before(panel.first);
        const bool has_square = grid_.rows.owns(panel.first);
        const auto square = [&] { return rows_of_square(panel.first).slice(column, panel.width); };
        if (has_square) backend_.transpose(panel.square(), square());
        backend_.transpose(panel.below(), rows_below(panel).slice(column, panel.width));
        if (grid_.rows.parts > 1) {
            const int above = grid_.rows.before(panel.first);
            factor_spread_(messenger_, panel,
                           a_.some_lines(above, a_.lines - above).slice(column, panel.width));
        } else {
            panel.pivots = backend_.factor(panel.values);
            for (int& pivot : panel.pivots) pivot += panel.first;
        }
        if (has_square) backend_.transpose(square(), panel.square());
    }

    void eliminate(const Panel& panel) {
        swaps_.plan(panel);
        backend_.prepare_lower(panel.square());
        const int next = panel.end();
        const bool more = next < system_.n;
        int column = grid_.columns.before(next);
        if (more && grid_.columns.owns(next)) {
            const Block u = solve_for_u(panel, column, width_at(next));
            backend_.subtract_product(Queue::urgent, rows_below(panel).slice(column, u.length),
                                      panel.below(), u);
            column += u.length;
        }
        // Factoring holds up this thread. A GPU is given its products first, and overtakes them.
        const bool panel_first = look_ahead_ && !backend_.works_in_background();
        if (more && panel_first) start_panel(next);
        while (column < a_.length) {
            const int end = std::min(a_.length, (column / chunk_ + 1) * chunk_);
            update(panel, column, end - column);
            column = end;
        }
        backend_.record(Queue::bulk, panel_used(panel.first));
        if (!look_ahead_) backend_.await(Queue::urgent, panel_used(panel.first));
        if (more && !panel_first) start_panel(next);
    }

    Block solve_for_u(const Panel& panel, int column, int count) {
        const Block u = u_.some_lines(0, panel.width).slice(column, count);
        backend_.await(Queue::urgent, chunk_updated(column));
        swaps_.apply(a_.slice(column, count), u);
        backend_.solve_lower(panel.square(), u);
        if (grid_.rows.owns(panel.first)) {
            const Block kept = rows_of_square(panel.first).slice(column, count);
            backend_.copy_lines(kept, nullptr, u, nullptr, u.lines);
        }
        return u;
    }

    void update(const Panel& panel, int column, int count) {
        const Block u = solve_for_u(panel, column, count);
        const Block a = rows_below(panel).slice(column, count);
        backend_.record(Queue::urgent, u_ready);
        backend_.await(Queue::bulk, u_ready);
        const int rows_between_polls = 1024 * omp_get_max_threads();
        for (int row = 0, rows; row < a.lines; row += rows) {
            ring_.poll();
            rows = ring_.busy() ? std::min(rows_between_polls, a.lines - row) : a.lines - row;
            backend_.subtract_product(Queue::bulk, a.some_lines(row, rows),
                                      panel.below().slice(row, rows), u);
        }
        backend_.record(Queue::bulk, chunk_updated(column));
    }

    // x_ has an element for each of the rank's columns. That for b is -1, so -U x is b - U x.
    std::vector<double> substitute_back() {
        const int n = system_.n, nb = grid_.nb();
        std::vector<double> x(n), local(x_.length);
        if (grid_.columns.owns(n)) local[grid_.columns.before(n)] = -1;
        upload(x_.data, local.data(), x_.length);
        for (int first = (n - 1) / nb * nb; first >= 0; first -= nb) {
            const int width = width_at(first), column = grid_.columns.before(first);
            if (grid_.rows.owns(first)) solve_rows(first, &x[first]);
            MPI_Bcast(&x[first], width, MPI_DOUBLE, grid_.diagonal_owner(first), MPI_COMM_WORLD);
            count_solution(width, grid_.rows.owns(first) && grid_.columns.owns(first));
            if (grid_.columns.owns(first)) upload(x_.data + column, &x[first], width);
        }
        return x;
    }

    // The owner of the square gets the result.
    void solve_rows(int first, double* x) {
        const Block rows = rows_of_square(first);
        const int width = rows.lines, known = grid_.columns.before(first + width);
        std::vector<double> y(width);
        upload(y_.get(), y.data(), width);
        backend_.subtract_from_vector(y_.get(), rows.slice(known, rows.length - known),
                                      x_.data + known);
        download(y.data(), y_.get(), width);
        MPI_Reduce(y.data(), x, width, MPI_DOUBLE, MPI_SUM, grid_.columns.owner(first),
                   grid_.my_row);
        if (grid_.columns.parts > 1) count_solution(width, !grid_.columns.owns(first));
        if (!grid_.columns.owns(first)) return;
        upload(y_.get(), x, width);
        backend_.solve_upper(rows.slice(known - width, width), y_.get());
        download(x, y_.get(), width);
    }

    void count_solution(int values, bool is_sender) {
        messenger_.traffic.moved(Purpose::solution, values * sizeof(double), is_sender);
    }

    void upload(double* to, const double* from, int count) {
        std::copy_n(from, count, host_y_.get());
        backend_.copy(to, host_y_.get(), count * sizeof(double));
        backend_.drain(Queue::urgent);
    }

    void download(double* to, const double* from, int count) {
        backend_.copy(host_y_.get(), from, count * sizeof(double));
        backend_.drain(Queue::urgent);
        std::copy_n(host_y_.get(), count, to);
    }

    Backend& backend_;
    const Grid& grid_;
    System system_;
    SpreadFactoring factor_spread_;
    bool look_ahead_;
    int chunk_;  // in columns
    std::vector<std::shared_ptr<double[]>> memory_;
    Block a_, u_, x_;
    std::shared_ptr<double[]> y_, host_y_;
    Panel panels_[2];
    Messenger messenger_;
    PanelRing ring_;
    RowSwaps swaps_;
};

}  // namespace

std::unique_ptr<Solver> block_cyclic_solver(Backend& backend, const Grid& grid,
                                            const System& system, SpreadFactoring factoring,
                                            Tuning tuning) {
    return std::make_unique<BlockCyclic>(backend, grid, system, std::move(factoring), tuning);
}
