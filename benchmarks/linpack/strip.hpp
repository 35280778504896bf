// Factors a strip, which is a few of a panel's columns from the diagonal down.
#pragma once

#include <cuda_runtime.h>

#include "backend.hpp"
#include "shakedown/gpu.hpp"

class StripFactoring {
public:
    static constexpr int widest = 32;

    explicit StripFactoring(cudaStream_t stream);

    // A strip stays in the GPU's registers while it is factored, so it cannot be taller than this.
    int tallest() const;

    // Swaps the rows in the whole panel. `pivots`, on the GPU, gets rows counted from `first`.
    void factor(Block panel, int first, int count, int* pivots);

private:
    cudaStream_t stream_;
    int most_blocks_;
    shakedown::DeviceArray<unsigned long long> board_;
};
