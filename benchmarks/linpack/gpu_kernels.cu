// A grid's x counts lines, because only x may exceed 65535.
#include "gpu_kernels.hpp"
#include "shakedown/gpu.hpp"

namespace kernels {
namespace {

constexpr int threads = 256;
constexpr int elements_a_block = 8 * threads;
constexpr int tile = 32;

__global__ void generate_kernel(Block to, Share share) {
    const int line = blockIdx.x;
    for (int i = threadIdx.x; i < to.length; i += threads) {
        const Share::Element element = share.global(line, i);
        to.line(line)[i] = share.system.at(element.row, element.column);
    }
}

__global__ void row_sums_kernel(RowSums* sums, System system, int first, int count,
                                const double* x) {
    const int i = blockIdx.x * threads + threadIdx.x;
    if (i < count) sums[i] = system.sums(first + i, x);
}

__global__ void copy_lines_kernel(Block to, const int* to_lines, Block from,
                                  const int* from_lines) {
    const int line = blockIdx.x, first = blockIdx.y * elements_a_block + threadIdx.x;
    double* __restrict__ target = to.line(to_lines ? to_lines[line] : line);
    const double* __restrict__ source = from.line(from_lines ? from_lines[line] : line);
    double held[elements_a_block / threads];  // all the loads are in flight together
#pragma unroll
    for (int k = 0; k < elements_a_block / threads; ++k) {
        held[k] = first + k * threads < to.length ? source[first + k * threads] : 0;
    }
#pragma unroll
    for (int k = 0; k < elements_a_block / threads; ++k) {
        if (first + k * threads < to.length) target[first + k * threads] = held[k];
    }
}

__global__ void identity_kernel(Block to) {
    const int line = blockIdx.x;
    for (int i = threadIdx.x; i < to.length; i += threads) to.line(line)[i] = i == line;
}

__global__ void transpose_kernel(Block to, Block from) {
    __shared__ double held[tile][tile + 1];
    const int line = blockIdx.x * tile, position = blockIdx.y * tile, x = threadIdx.x;
    for (int y = threadIdx.y; y < tile; y += threads / tile) {
        if (line + y < from.lines && position + x < from.length) {
            held[y][x] = from.line(line + y)[position + x];
        }
    }
    __syncthreads();
    for (int y = threadIdx.y; y < tile; y += threads / tile) {
        if (line + x < from.lines && position + y < from.length) {
            to.line(position + y)[line + x] = held[x][y];
        }
    }
}

}  // namespace

void generate(cudaStream_t stream, Block to, const Share& share) {
    if (to.empty()) return;
    generate_kernel<<<to.lines, threads, 0, stream>>>(to, share);
    CUDA_CHECK(cudaGetLastError());
}

void row_sums(cudaStream_t stream, RowSums* sums, const System& system, int first, int count,
              const double* x) {
    if (count == 0) return;
    const unsigned blocks = blocks_for(count, threads);
    row_sums_kernel<<<blocks, threads, 0, stream>>>(sums, system, first, count, x);
    CUDA_CHECK(cudaGetLastError());
}

void copy_lines(cudaStream_t stream, Block to, const int* to_lines, Block from,
                const int* from_lines, int count) {
    if (count == 0 || to.length == 0) return;
    const dim3 blocks(count, blocks_for(to.length, elements_a_block));
    copy_lines_kernel<<<blocks, threads, 0, stream>>>(to, to_lines, from, from_lines);
    CUDA_CHECK(cudaGetLastError());
}

void identity(cudaStream_t stream, Block to) {
    identity_kernel<<<to.lines, threads, 0, stream>>>(to);
    CUDA_CHECK(cudaGetLastError());
}

void transpose(cudaStream_t stream, Block to, Block from) {
    if (from.empty()) return;
    const dim3 blocks(blocks_for(from.lines, tile), blocks_for(from.length, tile));
    transpose_kernel<<<blocks, dim3(tile, threads / tile), 0, stream>>>(to, from);
    CUDA_CHECK(cudaGetLastError());
}

}  // namespace kernels
