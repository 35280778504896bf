// The back end on processors. Each thread has a run of the outer elements and a run of the inner
// ones, and their points. What it has for another thread's point, it posts to that thread.
#include "backend.hpp"
#include "batch.hpp"
#include "shakedown/host.hpp"

using namespace shakedown;

namespace wave {
namespace {

constexpr int points_a_batch = lanes * points_an_element;

int pieces(int size, int each) { return (size + each - 1) / each; }

struct Letter {
    Quad impulse;
    int point;
};
struct alignas(64) Mailbox {
    std::vector<Letter> letters;
};

class CpuBackend : public Backend {
public:
    explicit CpuBackend(const Model& model)
        : model_(model),
          first_batch_{0, pieces(model.mesh.outer_elements(), lanes),
                       pieces(model.mesh.elements(), lanes)},
          batches_(first_batch_[2]),
          owners_(pieces(model.mesh.points(), points_a_batch)),
          halo_(model.links) {
        for (std::size_t i = 0; i < owners_.size(); ++i) owners_[i] = i % threads_;  // of ghosts
        for_own_batches([&](int batch) {
            owners_[batch] = omp_get_thread_num();
            fill(batch);
        });
        for_own_batches([&](int batch) {
            for (const auto& node : batches_[batch].points) {
                for (const int point : node) {
                    posts_[batch] |= owners_[point / points_a_batch] != owners_[batch];
                }
            }
        });
        for_all_points([&](int point) {
            const auto [u, p, step_over_mass] = model.start_of(point);
            first_displacement_[point] = Quad{u[0], u[1], u[2], 0};
            first_momentum_[point] = Quad{p[0], p[1], p[2], step_over_mass};
        });
    }

    void restart() override {
        for_all_points([&](int point) {
            displacement_[point] = first_displacement_[point];
            momentum_[point] = first_momentum_[point];
        });
    }

    void push(Elements which) override {
        const int part = which == Elements::inner;
        if (first_batch_[part] == first_batch_[part + 1]) return;
#pragma omp parallel
        {
            const int self = omp_get_thread_num();
            Mailbox* const mailboxes = &mailboxes_[self * threads_];
            Quad* const momentum = momentum_.data();
            const int* const owners = owners_.data();
            const auto add = [=](unsigned point, Quad impulse) { momentum[point] += impulse; };
            const auto add_or_post = [=](unsigned point, Quad impulse) {
                const int owner = owners[point / points_a_batch];
                if (owner == self) [[likely]] {
                    add(point, impulse);
                } else {
                    mailboxes[owner].letters.push_back({impulse, int(point)});
                }
            };
            const auto [begin, end] = own_batches(part);
            for (int batch = begin; batch < end; ++batch) {
                const int next = std::min(batch + 1, end - 1);
                NodeValues values[3];
                gather(batches_[batch], displacement_.data(), values);
                displacements_to_impulses(
                    batches_[batch], values,
                    {batches_[batch], batches_[next], displacement_.data(), momentum});
                if (posts_[batch]) {
                    scatter(batches_[batch], values, add_or_post);
                } else {
                    scatter(batches_[batch], values, add);
                }
            }
#pragma omp barrier
            for (int sender = 0; sender < threads_; ++sender) {
                std::vector<Letter>& letters = mailboxes_[sender * threads_ + self].letters;
                for (const Letter& letter : letters) momentum[letter.point] += letter.impulse;
                letters.clear();
            }
        }
    }

    void send_shared_points() override {
        if (model_.links.empty()) return;
        for_each(model_.sent_points.size(),
                 PackMomentum{fields(), model_.sent_points.data(), outgoing_.data()});
        halo_.start(outgoing_.data(), incoming_.data(), MPI_FLOAT);
    }

    void move_unshared_points() override {
        Quad* const displacement = displacement_.data();
        const Quad* const momentum = momentum_.data();
        for_own_points([=](int point) {
            const Quad p = momentum[point];
            displacement[point] += p * p[3];
        });
    }

    void move_shared_points() override {
        if (model_.links.empty()) return;
        halo_.finish();
        for_each(model_.shared_points.size(),
                 MoveSharedPoint{fields(), model_.shared_points.data(), model_.parts.data(),
                                 incoming_.data()});
    }

    void wait() override {}

    void keep_displacement() override {
        for_own_points([&](std::size_t point) {
            for (int c = 0; c < 3; ++c) kept_[3 * point + c] = displacement_[point][c];
        });
    }
    std::vector<float> kept_displacement() override { return kept_; }

private:
    template <class Body>
    static void for_each(int size, Body body) {
#pragma omp parallel for schedule(static)
        for (int i = 0; i < size; ++i) body(i);
    }

    std::pair<int, int> own_batches(int part) const {
        // The threads with one more outer batch than the rest are not those with one more inner.
        const std::int64_t count = first_batch_[part + 1] - first_batch_[part];
        const auto boundary = [&](int thread) {
            return first_batch_[part] + (count * thread + part * (threads_ - 1)) / threads_;
        };
        return {boundary(omp_get_thread_num()), boundary(omp_get_thread_num() + 1)};
    }

    template <class Body>
    void for_own_batches(Body body) const {
#pragma omp parallel
        for (int part = 0; part < 2; ++part) {
            const auto [begin, end] = own_batches(part);
            for (int batch = begin; batch < end; ++batch) body(batch);
        }
    }

    template <class Body>
    void for_own_points(Body body) const {
        for_own_batches([&](int batch) {
            const int end = std::min((batch + 1) * points_a_batch, model_.mesh.owned_points());
            for (int point = batch * points_a_batch; point < end; ++point) body(point);
        });
    }

    template <class Body>
    void for_all_points(Body body) const {
        for_own_points(body);
        const int owned = model_.mesh.owned_points();
        for_each(model_.mesh.points() - owned, [&](int ghost) { body(owned + ghost); });
    }

    // Lanes past the last element repeat it, with no stiffness.
    void fill(int batch) {
        for (int node = 0; node < element_nodes; ++node) {
            Properties<Lanes>& stored = batches_[batch].properties[node];
            for (int lane = 0; lane < lanes; ++lane) {
                const int wanted = batch * lanes + lane;
                const int element = std::min(wanted, model_.mesh.elements() - 1);
                const auto [metric, lambda, mu] = model_.properties_of(element, node);
                batches_[batch].points[node][lane] = model_.mesh.point_of(element, node);
                for (int a = 0; a < 3; ++a) {
                    for (int d = 0; d < 3; ++d) stored.metric[a][d][lane] = metric[a][d];
                }
                stored.lambda[lane] = element == wanted ? lambda : 0;
                stored.mu[lane] = element == wanted ? mu : 0;
            }
        }
    }

    Fields fields() const {
        return {reinterpret_cast<float*>(displacement_.data()),
                reinterpret_cast<float*>(momentum_.data()), 4, 1};
    }

    const Model& model_;
    const int threads_ = omp_get_max_threads();
    const std::size_t points_ = model_.mesh.points();
    const int first_batch_[3];  // of the outer elements, of the inner ones, and past them
    HostArray<Batch> batches_;
    std::vector<int> owners_;  // the thread for each batch's worth of points
    std::vector<char> posts_ = std::vector<char>(batches_.size());  // whether to any other thread
    std::vector<Mailbox> mailboxes_ = std::vector<Mailbox>(threads_ * threads_);
    // The fourth value of a momentum is the time step over the mass.
    HostArray<Quad> displacement_{points_}, momentum_{points_};
    HostArray<Quad> first_displacement_{points_}, first_momentum_{points_};
    std::vector<float> kept_ = std::vector<float>(std::size_t{3} * model_.mesh.owned_points());
    std::vector<float> outgoing_ = std::vector<float>(3 * model_.sent_points.size());
    std::vector<float> incoming_ = outgoing_;
    HaloExchange halo_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(Case&, const Model& model) {
    return std::make_unique<CpuBackend>(model);
}

}  // namespace wave
