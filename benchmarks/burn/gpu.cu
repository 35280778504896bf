#include <cuda_fp16.h>

#include "shakedown/case.hpp"
#include "shakedown/cublas.hpp"
#include "shakedown/gpu_loops.cuh"
#include "shakedown/random.hpp"

using namespace shakedown;

// Also spoils what it has compared, so that a product that was never written cannot pass next time.
__global__ void count_differences(uint4* found, const uint4* expected, std::size_t size,
                                  unsigned long long* differences) {
    const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i >= size) return;
    const uint4 a = found[i], b = expected[i];
    if (a.x != b.x || a.y != b.y || a.z != b.z || a.w != b.w) atomicAdd(differences, 1);
    if (threadIdx.x == 0) found[i].x = ~a.x;
}

// Of one element in each row and each column, over the size of a typical one.
template <class T>
double product_error(const T* a, const T* b, const T* c, std::size_t n) {
    return largest_on_gpu(n, [=] __device__(std::size_t row) {
        const std::size_t column = row * 2654435761 % n;
        double sum = 0;
        for (std::size_t k = 0; k < n; ++k)
            sum += double(a[k * n + row]) * double(b[column * n + k]);
        return deviation(double(c[column * n + row]), sum) / (sqrt(double(n)) / 3);
    });
}

// The samples that fall between these two times.
Timings between(const Timings& all, double from, double to) {
    Timings part{{}, all.steps_a_sample, all.region};
    double elapsed = 0;
    for (const double seconds : all.step_seconds) {
        const double end = elapsed + seconds * all.steps_a_sample;
        if (end > from && elapsed < to) part.step_seconds.push_back(seconds);
        elapsed = end;
    }
    return part;
}

template <class T>
void measure(Case& run, cudaDataType type, cublasComputeType_t compute, double tolerance) {
    const std::size_t n = run.integer("n"), elements = n * n, products = run.integer("products");
    const DeviceArray<T> inputs(2 * elements), first(elements), later(products * elements);
    DeviceArray<unsigned long long> differences(1);
    differences.from_host({0});
    T *a = inputs.data(), *b = a + elements;
    for_each_on_gpu(2 * elements, [=, seed = run.seed(0)] __device__(std::size_t i) {
        a[i] = T(random_signed(seed, i));
    });

    const Cublas cublas;
    cublas.multiply(n, a, b, first.data(), type, compute);
    run.verify("the first product", product_error(a, b, first.data(), n), tolerance);

    std::size_t done = 0;
    const std::size_t words = elements * sizeof(T) / sizeof(uint4);
    const Step step = [&] {
        T* product = later.data() + done++ % products * elements;
        cublas.multiply(n, a, b, product, type, compute);
        count_differences<<<(words + 511) / 512, 512>>>(reinterpret_cast<uint4*>(product),
                                                        reinterpret_cast<uint4*>(first.data()),
                                                        words, differences.data());
    };
    GpuClock clock;
    const double seconds = run.rules().seconds, work = 2.0 * n * elements;
    // No warm-up to speak of: how a cold GPU slows down is part of the result.
    const Timings timings = sample(clock, step, {seconds, run.rules().min_samples, 0});
    run.report_giga_rate("rate", work, timings);
    run.report_giga_rate("first_minute_rate", work,
                         between(timings, 0, std::min(60.0, seconds / 2)));
    run.report_giga_rate("sustained_rate", work, between(timings, seconds * 2 / 3, INFINITY));

    const double errors = differences.to_host()[0];
    run.report("errors", {{errors}, timings.region});
    run.verify("words that differ from the first product", errors, 0);
}

void benchmark(Case& run) {
    if (run.text("precision") == "fp64") {
        measure<double>(run, CUDA_R_64F, CUBLAS_COMPUTE_64F, 1e-12);
    } else {
        measure<__half>(run, CUDA_R_16F, CUBLAS_COMPUTE_32F, 5e-3);
    }
}
