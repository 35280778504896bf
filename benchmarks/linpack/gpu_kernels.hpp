// The Backend's operations that no library has.
#pragma once

#include <cuda_runtime.h>

#include "backend.hpp"

namespace kernels {

inline int blocks_for(int count, int each) { return (count + each - 1) / each; }

void generate(cudaStream_t stream, Block to, const Share& share);
void row_sums(cudaStream_t stream, RowSums* sums, const System& system, int first, int count,
              const double* x);
void copy_lines(cudaStream_t stream, Block to, const int* to_lines, Block from,
                const int* from_lines, int count);
void identity(cudaStream_t stream, Block to);
void transpose(cudaStream_t stream, Block to, Block from);

}  // namespace kernels
