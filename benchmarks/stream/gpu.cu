#include "kernels.hpp"
#include "shakedown/case.hpp"
#include "shakedown/gpu_loops.cuh"

using namespace shakedown;

// Which is fastest depends on the GPU: Blackwell is reported to lose 9% with the largest.
constexpr unsigned block_sizes[] = {128, 256, 512, 1024};
constexpr int passes_a_trial = 4;

// One 16-byte access of each array a thread, and no loop: blocks then sweep memory in order.
template <class Kernel>
__global__ void __launch_bounds__(1024)
    stream_kernel(double2* __restrict__ a, const double2* __restrict__ b,
                  const double2* __restrict__ c, std::size_t pairs) {
    const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i >= pairs) return;
    const double2 from_b = b[i], from_c = c[i];  // the compiler drops a load that is not used
    a[i] = {Kernel::apply(from_b.x, from_c.x), Kernel::apply(from_b.y, from_c.y)};
}

using Inputs = InputsFrom<random_signed>;

struct Arrays {
    DeviceArray<double2> a, b, c;
};

template <class Kernel>
void measure(Case& run, Arrays& arrays, Inputs inputs) {
    const std::size_t pairs = arrays.a.size();
    double2 *a = arrays.a.data(), *b = arrays.b.data(), *c = arrays.c.data();
    const auto pass = [=](unsigned threads) {
        stream_kernel<Kernel><<<(pairs + threads - 1) / threads, threads>>>(a, b, c, pairs);
    };

    GpuClock clock;
    std::vector<Step> trials;
    for (const unsigned threads : block_sizes) {
        trials.push_back([=] {
            for (int i = 0; i < passes_a_trial; ++i) pass(threads);
        });
    }
    const unsigned threads = block_sizes[fastest(clock, trials)];
    run.note(std::string(Kernel::name) + "_block", std::int64_t{threads});

    arrays.a.poison();
    const Timings timings = run.time(clock, [=] { pass(threads); });
    run.report_giga_rate(Kernel::name, 16.0 * Kernel::words * pairs, timings);

    const double* found = &a->x;
    const auto error_at = [=] __device__(std::size_t i) {
        return deviation(found[i], Kernel::apply(inputs.b(i), inputs.c(i)));
    };
    run.verify(Kernel::name, largest_on_gpu(2 * pairs, error_at), tolerance);
}

void benchmark(Case& run) {
    const std::size_t pairs = (run.integer("n") + 1) / 2;
    if (pairs * sizeof(double2) < 4 * std::size_t(gpu_attribute(cudaDevAttrL2CacheSize))) {
        throw Unsupported("each array must be at least four times the GPU's L2 cache");
    }
    const Inputs inputs{run.seed(0), run.seed(1)};
    Arrays arrays{DeviceArray<double2>(pairs), DeviceArray<double2>(pairs),
                  DeviceArray<double2>(pairs)};
    double *b = &arrays.b.data()->x, *c = &arrays.c.data()->x;
    for_each_on_gpu(2 * pairs, [=] __device__(std::size_t i) {
        b[i] = inputs.b(i);
        c[i] = inputs.c(i);
    });

    measure<Copy>(run, arrays, inputs);
    measure<Scale>(run, arrays, inputs);
    measure<Add>(run, arrays, inputs);
    measure<Triad>(run, arrays, inputs);
}
