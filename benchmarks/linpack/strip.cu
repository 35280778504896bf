// Finding a pivot needs every row, so a column costs one exchange between all the GPU's blocks.
// One kernel does a strip's columns, with each thread holding a few rows.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include <algorithm>

#include "gpu_kernels.hpp"
#include "strip.hpp"

namespace {

namespace cg = cooperative_groups;
using kernels::blocks_for;
using Word = unsigned long long;

constexpr int width = StripFactoring::widest, lanes = 32, threads = 256, warps = threads / lanes;
constexpr int rows_a_thread = 3, rows_a_block = rows_a_thread * threads;
constexpr unsigned all_lanes = ~0u;

// Each block posts its candidate for each pivot here. A word is written once, and is `blank` until
// then, so a reader needs no fence to know that it has arrived.
struct Board {
    static constexpr Word blank = ~Word{0};
    static constexpr int offer_words = width + 1;  // the row, and where it is

    Word* words;
    int blocks;

    __host__ __device__ int size() const { return width * blocks * (1 + offer_words); }
    __device__ Word* key(int column, int block) const { return words + column * blocks + block; }
    __device__ Word* offer(int column, int block) const {
        return words + width * blocks + (column * blocks + block) * offer_words;
    }

    // One NaN looks like a blank, and is posted as another.
    __device__ static void post(volatile Word* to, Word word) { *to = min(word, blank - 1); }
    __device__ static Word await(const volatile Word* from) {
        Word word;
        do word = *from;
        while (word == blank);
        return word;
    }
};

// Keys are in the order of the magnitudes, and above the 0 that stands for no candidate.
__device__ Word key_of(double value) {
    return (__double_as_longlong(value) & Board::blank >> 1) + 1;
}

struct Best {
    Word key;
    int holder;
};

__device__ Best best_in_warp(Word key) {
    const auto warp = cg::tiled_partition<lanes>(cg::this_thread_block());
    const unsigned high = cg::reduce(warp, unsigned(key >> 32), cg::greater<unsigned>());
    const unsigned low =
        cg::reduce(warp, key >> 32 == high ? unsigned(key) : 0, cg::greater<unsigned>());
    const Word best = Word{high} << 32 | low;
    return {best, __ffs(warp.ballot(key == best)) - 1};
}

__device__ Best best_in_block(Word key, Best (&of_warps)[warps]) {
    const int warp = threadIdx.x / lanes, lane = threadIdx.x % lanes;
    const Best own = best_in_warp(key);
    if (lane == 0) of_warps[warp] = {own.key, warp * lanes + own.holder};
    __syncthreads();
    return of_warps[best_in_warp(lane < warps ? of_warps[lane].key : 0).holder];
}

// Registers cannot be indexed, so each step rotates a row's values by one: the column to eliminate
// is always first. Nor do rows move between threads; a swap only changes their `place`.
struct Row {
    double values[width];
    int place;  // negative for a row past the end

    __device__ void post(Word* offer) const {
#pragma unroll
        for (int k = 0; k < width; ++k) Board::post(offer + k, __double_as_longlong(values[k]));
        Board::post(offer + width, place);
    }

    // `u` has the pivot's reciprocal, the rest of its row, and zeros for the finished columns.
    __device__ void eliminate(int column, int pivot, const double* u) {
        place = place == pivot ? column : place == column ? pivot : place;
        const double first = values[0], multiplier = place > column ? first * u[0] : 0;
#pragma unroll
        for (int k = 1; k < width; ++k) values[k - 1] = fma(-multiplier, u[k], values[k]);
        values[width - 1] = place > column ? multiplier : first;
    }
};

__global__ __launch_bounds__(threads, 1) void factor_kernel(Block strip, Board board, int* pivots) {
    __shared__ Best among_rows[warps], among_blocks[warps];
    __shared__ __align__(16) double u[width];
    __shared__ int pivot;
    const int me = threadIdx.x;

    Row rows[rows_a_thread];
#pragma unroll
    for (int r = 0; r < rows_a_thread; ++r) {
        const int place = blockIdx.x * rows_a_block + r * threads + me;
        rows[r].place = place < strip.length ? place : -1;
#pragma unroll
        for (int k = 0; k < width; ++k) {
            rows[r].values[k] = place < strip.length && k < strip.lines ? strip.line(k)[place] : 0;
        }
    }

#pragma unroll 1
    for (int column = 0; column < strip.lines; ++column) {
        Best own{0, 0};
#pragma unroll
        for (int r = 0; r < rows_a_thread; ++r) {
            const Word key = rows[r].place >= column ? key_of(rows[r].values[0]) : 0;
            if (key > own.key) own = {key, r};
        }
        if (best_in_block(own.key, among_rows).holder == me) {
            Board::post(board.key(column, blockIdx.x), own.key);
#pragma unroll
            for (int r = 0; r < rows_a_thread; ++r) {
                if (r == own.holder) rows[r].post(board.offer(column, blockIdx.x));
            }
        }

        const Word key = me < board.blocks ? Board::await(board.key(column, me)) : 0;
        const int winner = best_in_block(key, among_blocks).holder;
        if (me < Board::offer_words) {
            const Word word = Board::await(board.offer(column, winner) + me);
            const double value = __longlong_as_double(word);
            if (me == width) {
                pivot = word;
                if (blockIdx.x == 0) pivots[column] = word;
            } else {
                u[me] = me == 0 ? 1 / value : me < width - column ? value : 0;
            }
        }
        __syncthreads();
#pragma unroll
        for (Row& row : rows) row.eliminate(column, pivot, u);
    }

#pragma unroll
    for (const Row& row : rows) {
#pragma unroll
        for (int k = 0; k < width; ++k) {
            const int column = k - (width - strip.lines);
            if (row.place >= 0 && column >= 0) strip.line(column)[row.place] = row.values[k];
        }
    }
}

// The row that the swaps bring to `place`.
__device__ int origin_of(int place, int own_pivot, int count) {
    for (int row = count - 1; row >= 0; --row) {
        const int pivot = __shfl_sync(all_lanes, own_pivot, row);
        place = place == row ? pivot : place == pivot ? row : place;
    }
    return place;
}

// A warp makes all the swaps in one column outside the strip. Wiping the board here saves a launch.
__global__ void swap_kernel(Block from_diagonal, int first, int count, const int* pivots,
                            Board board) {
    const int thread = blockIdx.x * threads + threadIdx.x;
    for (int i = thread; i < board.size(); i += gridDim.x * threads) board.words[i] = Board::blank;

    const int column = thread / lanes, row = min(thread % lanes, count - 1);
    if (column >= from_diagonal.lines || (column >= first && column < first + count)) return;
    double* values = from_diagonal.line(column);
    const int pivot = pivots[row];
    const double for_row = values[origin_of(row, pivot, count)];
    const double for_pivot = values[origin_of(pivot, pivot, count)];
    __syncwarp();
    values[row] = for_row;
    values[pivot] = for_pivot;
}

// The blocks wait for each other, so all must run at once; and a thread reads each one's key.
int most_blocks() {
    if (!shakedown::gpu_attribute(cudaDevAttrCooperativeLaunch)) return 0;
    return std::min(shakedown::gpu_attribute(cudaDevAttrMultiProcessorCount), threads);
}

}  // namespace

StripFactoring::StripFactoring(cudaStream_t stream)
    : stream_(stream), most_blocks_(most_blocks()), board_(Board{nullptr, threads}.size()) {
    CUDA_CHECK(cudaMemsetAsync(board_.data(), 0xff, board_.size() * sizeof(Word), stream));
}

int StripFactoring::tallest() const { return most_blocks_ * rows_a_block; }

void StripFactoring::factor(Block panel, int first, int count, int* pivots) {
    const Block from_diagonal = panel.slice(first, panel.length - first);
    Block strip = from_diagonal.some_lines(first, count);
    Board board{board_.data(), blocks_for(strip.length, rows_a_block)};
    void* arguments[] = {&strip, &board, &pivots};
    CUDA_CHECK(
        cudaLaunchCooperativeKernel(factor_kernel, board.blocks, threads, arguments, 0, stream_));
    swap_kernel<<<blocks_for(panel.lines, warps), threads, 0, stream_>>>(from_diagonal, first,
                                                                         count, pivots, board);
    CUDA_CHECK(cudaGetLastError());
}
