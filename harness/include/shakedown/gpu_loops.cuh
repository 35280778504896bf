// Loops over device memory for setting up and checking, not for timing.
#pragma once

#include <bit>

#include "shakedown/gpu.hpp"

namespace shakedown {
namespace detail {

constexpr int loop_blocks = 2048, loop_threads = 256;

template <class Body>
__global__ void for_each_kernel(std::size_t size, Body body) {
    const std::size_t stride = std::size_t{gridDim.x} * blockDim.x;
    for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += stride) body(i);
}

template <class ErrorAt>
__global__ void largest_kernel(std::size_t size, ErrorAt error_at, unsigned long long* result) {
    const std::size_t stride = std::size_t{gridDim.x} * blockDim.x;
    double largest = 0;
    for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += stride) {
        largest = fmax(largest, static_cast<double>(error_at(i)));
    }
    // Doubles that are not negative are ordered as their bits are.
    if (largest > 0) atomicMax(result, __double_as_longlong(largest));
}

}  // namespace detail

template <class Body>
void for_each_on_gpu(std::size_t size, Body body) {
    detail::for_each_kernel<<<detail::loop_blocks, detail::loop_threads>>>(size, body);
    CUDA_CHECK(cudaGetLastError());
    CUDA_CHECK(cudaDeviceSynchronize());
}

template <class ErrorAt>
double largest_on_gpu(std::size_t size, ErrorAt error_at) {
    DeviceArray<unsigned long long> result(1);
    CUDA_CHECK(cudaMemset(result.data(), 0, sizeof(unsigned long long)));
    detail::largest_kernel<<<detail::loop_blocks, detail::loop_threads>>>(size, error_at,
                                                                          result.data());
    CUDA_CHECK(cudaGetLastError());
    return std::bit_cast<double>(result.to_host()[0]);
}

}  // namespace shakedown
