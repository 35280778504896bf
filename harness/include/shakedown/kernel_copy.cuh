// A copy made by the GPU's multiprocessors, as NCCL's are, and not by its copy engines.
#pragma once

#include <algorithm>

#include "shakedown/gpu.hpp"

namespace shakedown {
namespace detail {

constexpr int copy_threads = 512, words_in_flight = 8;

// A link's latency is hidden only if each thread has several loads under way.
template <class Word>
__global__ void __launch_bounds__(copy_threads)
    copy_kernel(Word* __restrict__ to, const Word* __restrict__ from, std::size_t bytes) {
    const std::size_t words = bytes / sizeof(Word), stride = std::size_t{gridDim.x} * copy_threads;
    const std::size_t first = std::size_t{blockIdx.x} * copy_threads + threadIdx.x;
    std::size_t i = first;
    for (; i + (words_in_flight - 1) * stride < words; i += words_in_flight * stride) {
        Word held[words_in_flight];
        for (int k = 0; k < words_in_flight; ++k) held[k] = from[i + k * stride];
        for (int k = 0; k < words_in_flight; ++k) to[i + k * stride] = held[k];
    }
    for (; i < words; i += stride) to[i] = from[i];
    if (first < bytes % sizeof(Word)) {
        reinterpret_cast<char*>(to + words)[first] =
            reinterpret_cast<const char*>(from + words)[first];
    }
}

}  // namespace detail

// For the GPU that is current when it is made.
class KernelCopy {
public:
    // Both addresses are multiples of 16, in memory that this GPU can reach.
    void operator()(void* to, const void* from, std::size_t bytes,
                    cudaStream_t stream = nullptr) const {
        const std::size_t needed = bytes / sizeof(uint4) / detail::copy_threads + 1;
        detail::copy_kernel<<<std::min(blocks_, needed), detail::copy_threads, 0, stream>>>(
            static_cast<uint4*>(to), static_cast<const uint4*>(from), bytes);
        CUDA_CHECK(cudaGetLastError());
    }

private:
    std::size_t blocks_ = gpu_attribute(cudaDevAttrMultiProcessorCount);
};

}  // namespace shakedown
