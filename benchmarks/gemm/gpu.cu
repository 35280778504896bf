#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "check.hpp"
#include "shakedown/cublas.hpp"
#include "shakedown/gpu_loops.cuh"

using namespace shakedown;

template <class T>
void fill_random(DeviceArray<T>& matrix, std::uint64_t seed) {
    T* elements = matrix.data();
    for_each_on_gpu(matrix.size(),
                    [=] __device__(std::size_t i) { elements[i] = T(random_signed(seed, i)); });
}

// Our own loop, so that the check does not rest on the library that it checks.
template <class T>
std::vector<double> times(const DeviceArray<T>& matrix, const std::vector<double>& x) {
    const std::size_t n = x.size();
    DeviceArray<double> input(n), output(n);
    input.from_host(x);
    const T* elements = matrix.data();
    double *in = input.data(), *out = output.data();
    for_each_on_gpu(n, [=] __device__(std::size_t row) {
        double sum = 0;
        for (std::size_t column = 0; column < n; ++column) {
            sum += static_cast<double>(elements[column * n + row]) * in[column];
        }
        out[row] = sum;
    });
    return output.to_host();
}

template <class T>
void measure(Case& run, cudaDataType type, cublasComputeType_t compute, Rounding rounding) {
    const int n = run.integer("n");
    const std::size_t elements = std::size_t(n) * n;
    DeviceArray<T> a(elements), b(elements), c(elements);
    fill_random(a, run.seed(0));
    fill_random(b, run.seed(1));
    c.poison();

    const Cublas cublas;
    run.note("blas", cublas.version());
    const Step multiply = [&] { cublas.multiply(n, a.data(), b.data(), c.data(), type, compute); };
    GpuClock clock;
    const Timings timings = run.time(clock, multiply);
    run.report_giga_rate("rate", 2.0 * n * n * n, timings);
    verify_product(run, a, b, c, times<T>, rounding);
}

void benchmark(Case& run) {
    const std::string& precision = run.text("precision");
    if ((precision == "tf32" || precision == "bf16") &&
        gpu_attribute(cudaDevAttrComputeCapabilityMajor) < 8) {
        throw Unsupported(precision + " needs an Ampere GPU or a later one");
    }
    // Tensor cores truncate their fp32 sums, where the other units round.
    constexpr double tensor_sums = 0x1p-22;
    if (precision == "fp64") {
        measure<double>(run, CUDA_R_64F, CUBLAS_COMPUTE_64F, fp64_rounding);
    } else if (precision == "fp32") {
        measure<float>(run, CUDA_R_32F, CUBLAS_COMPUTE_32F, fp32_rounding);
    } else if (precision == "tf32") {
        measure<float>(run, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32, {0x1p-10, tensor_sums});
    } else if (precision == "fp16") {
        measure<__half>(run, CUDA_R_16F, CUBLAS_COMPUTE_32F, {0x1p-11, tensor_sums});
    } else if (precision == "bf16") {
        measure<__nv_bfloat16>(run, CUDA_R_16BF, CUBLAS_COMPUTE_32F, {0x1p-8, tensor_sums});
    } else {
        throw Unsupported("cuBLAS has no " + precision + " product");
    }
}
