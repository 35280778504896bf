// The back end on a GPU. The state is six arrays: each component of displacement, then of momentum.
#include <cstring>
#include <optional>

#include "backend.hpp"
#include "gpu_kernels.cuh"
#include "gpu_messages.hpp"

using namespace shakedown;

namespace wave {
namespace {

int pieces(int size, int each) { return (size + each - 1) / each; }

template <class T>
DeviceArray<T> uploaded(const std::vector<T>& values) {
    DeviceArray<T> array(std::max<std::size_t>(1, values.size()));
    if (!values.empty()) array.from_host(values);
    return array;
}

std::vector<StoredElement> stored_elements(const Model& model) {
    std::vector<StoredElement> elements(model.mesh.elements());
#pragma omp parallel for
    for (int element = 0; element < model.mesh.elements(); ++element) {
        auto& quarters = elements[element].quarters;
        for (int node = 0; node < element_nodes; ++node) {
            const Properties<float> found = model.properties_of(element, node);
            const auto& m = found.metric;
            const int point = model.mesh.point_of(element, node);
            quarters[0][node] = {m[0][0], m[0][1], m[0][2], m[1][0]};
            quarters[1][node] = {m[1][1], m[1][2], m[2][0], m[2][1]};
            quarters[2][node] = {m[2][2], found.lambda, found.mu, 0};
            std::memcpy(&quarters[2][node].w, &point, sizeof point);
        }
    }
    return elements;
}

std::vector<RotatedSlopes> rotated_slopes() {
    RotatedSlopes table;
    for (int r = 0; r < side; ++r) {
        for (int i = 0; i < side; ++i) {
            table.plain[r][i] = slopes.at[i][(i + r) % side];
            table.transposed[r][i] = slopes.at[(i + r) % side][i];
        }
    }
    return {table};
}

class GpuBackend : public Backend {
public:
    GpuBackend(const Model& model, HaloRoute route) : model_(model), route_(route) {
        if (!model.links.empty()) messages_.emplace(model, route);
        std::vector<float> state(6 * stride_), step_over_mass(stride_);
#pragma omp parallel for
        for (int point = 0; point < model.mesh.points(); ++point) {
            const PointAtStart start = model.start_of(point);
            for (int c = 0; c < 3; ++c) {
                state[c * stride_ + point] = start.displacement[c];
                state[(3 + c) * stride_ + point] = start.momentum[c];
            }
            step_over_mass[point] = start.step_over_mass;
        }
        first_state_.from_host(state);
        step_over_mass_.from_host(step_over_mass);
    }

    void restart() override { copy(state_, first_state_); }

    void push(Elements which) override {
        const int outer = model_.mesh.outer_elements();
        const int first = which == Elements::outer ? 0 : outer;
        const int count = which == Elements::outer ? outer : model_.mesh.elements() - outer;
        if (count == 0) return;
        const auto kernel = kernel_ == 0   ? &push_elements<4, true>
                            : kernel_ == 1 ? &push_elements<5, true>
                                           : &push_elements<5, false>;
        const int blocks = pieces(count, elements_a_block);
        kernel<<<blocks, block_threads, 0, work_>>>(elements_.data() + first, count, slopes_.data(),
                                                    fields());
        CUDA_CHECK(cudaGetLastError());
    }

    void send_shared_points() override {
        if (!messages_) return;
        for_each(sent_points_.size(),
                 PackMomentum{fields(), sent_points_.data(), messages_->outgoing()});
        messages_->start(work_);
    }

    void move_unshared_points() override {
        const auto fours = [](float* values) { return reinterpret_cast<float4*>(values); };
        const int count = model_.mesh.owned_points() / 4;
        for_each(count, MoveFourPoints{fours(fields().displacement), fours(fields().momentum),
                                       fours(step_over_mass_.data()), stride_ / 4, count});
    }

    void move_shared_points() override {
        if (!messages_) return;
        messages_->finish(work_);
        for_each(shared_points_.size(), MoveSharedPoint{fields(), shared_points_.data(),
                                                        parts_.data(), messages_->incoming()});
    }

    void wait() override { work_.wait(); }

    void keep_displacement() override { copy(kept_, state_); }

    std::vector<float> kept_displacement() override {
        wait();
        const std::vector<float> kept = kept_.to_host();
        std::vector<float> by_point(std::size_t{3} * model_.mesh.owned_points());
        for (std::size_t i = 0; i < by_point.size(); ++i) {
            by_point[i] = kept[i % 3 * stride_ + i / 3];
        }
        return by_point;
    }

    int kernels() const override { return 3; }
    void use_kernel(int kernel) override { kernel_ = kernel; }
    void record_route() const override { record_halo_route(route_); }

private:
    template <class Body>
    void for_each(int size, Body body) {
        const auto kernel = &each_index<Body>;
        const int blocks = pieces(size, block_threads);
        kernel<<<blocks, block_threads, 0, work_>>>(size, body);
        CUDA_CHECK(cudaGetLastError());
    }

    void copy(const DeviceArray<float>& to, const DeviceArray<float>& from) {
        CUDA_CHECK(cudaMemcpyAsync(to.data(), from.data(), to.size() * sizeof(float),
                                   cudaMemcpyDefault, work_));
    }

    Fields fields() const { return {state_.data(), state_.data() + 3 * stride_, 1, stride_}; }

    const Model& model_;
    HaloRoute route_;
    int kernel_ = 0;
    // Rounded up, so that an element's own points are whole lines of the cache in every array.
    std::size_t stride_ = pieces(model_.mesh.points(), points_an_element) * points_an_element;
    Stream work_{launch_gpus().at(0)};
    DeviceArray<float> state_{6 * stride_}, first_state_{6 * stride_}, kept_{3 * stride_};
    DeviceArray<float> step_over_mass_{stride_};
    DeviceArray<StoredElement> elements_ = uploaded(stored_elements(model_));
    DeviceArray<RotatedSlopes> slopes_ = uploaded(rotated_slopes());
    DeviceArray<int> sent_points_ = uploaded(model_.sent_points), parts_ = uploaded(model_.parts);
    DeviceArray<SharedPoint> shared_points_ = uploaded(model_.shared_points);
    std::optional<GpuMessages> messages_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(Case& run, const Model& model) {
    return std::make_unique<GpuBackend>(model, choose_halo_route(run));
}

}  // namespace wave
