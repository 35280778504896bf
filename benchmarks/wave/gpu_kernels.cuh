// The two kernels that take a GPU's time, and the layout of what they read.
#pragma once

#include "shakedown/gpu.hpp"
#include "shared_points.hpp"

namespace wave {

constexpr int warp_threads = 32, elements_a_block = 4, block_threads = 128;

// A node's eleven properties, and then the bits of its point's number, make three wide loads.
struct StoredElement {
    float4 quarters[3][element_nodes];
};

// Between a lane at place i along an axis and the lane r places further round, at [r][i].
struct RotatedSlopes {
    float plain[side][side], transposed[side][side];
};

__device__ inline void prefetch_to_l2([[maybe_unused]] const float4* address) {
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(address)));
#endif
}

// An element takes 25 lanes of a warp. Each keeps a column of five nodes in its registers, and gets
// its neighbours along x and y by shuffles, so there is no shared memory and no barrier.
template <int resident_blocks, bool prefetches>
__global__ void __launch_bounds__(block_threads, resident_blocks)
    push_elements(const StoredElement* elements, int count, const RotatedSlopes* rotated,
                  Fields fields) {
    constexpr unsigned working_lanes = (1u << plane_nodes) - 1;
    constexpr Slopes along_z = lagrange_slopes();
    const int element = blockIdx.x * elements_a_block + threadIdx.x / warp_threads;
    const int lane = threadIdx.x % warp_threads;
    if (element >= count || lane >= plane_nodes) return;

    // These are read once a step, so they leave the cache first, and the points stay in it.
    float4 loaded[3][side];
    const auto load = [&](int quarter, int k) {
        loaded[quarter][k] = __ldcs(&elements[element].quarters[quarter][lane] + k * plane_nodes);
    };
#pragma unroll
    for (int k = 0; k < side; ++k) load(2, k);
    load(0, 0), load(1, 0);
    if constexpr (prefetches) {
        // Registers have room for only the next plane, so ask for the rest: 32 bytes at a time.
        const float4* const rest = reinterpret_cast<const float4*>(elements + element);
#pragma unroll
        for (int k = 0; k < side; ++k) prefetch_to_l2(rest + 2 * lane + 2 * k * plane_nodes);
    }

    const int place[2] = {lane % side, lane / side};
    int partner[2][side];
    float plain[2][side], transposed[2][side];
#pragma unroll
    for (int a = 0; a < 2; ++a) {
#pragma unroll
        for (int r = 0; r < side; ++r) {
            partner[a][r] = lane + (place[a] + r < side ? r : r - side) * (a ? side : 1);
            plain[a][r] = __ldg(&rotated->plain[r][place[a]]);
            transposed[a][r] = __ldg(&rotated->transposed[r][place[a]]);
        }
    }
    const auto add_line = [&](float& sum, float own, int a, const float* weights) {
        sum += weights[0] * own;
#pragma unroll
        for (int r = 1; r < side; ++r) {
            sum += weights[r] * __shfl_sync(working_lanes, own, partner[a][r]);
        }
    };

    int points[side];
    float u[3][side], impulse[3][side] = {};
#pragma unroll
    for (int k = 0; k < side; ++k) {
        points[k] = __float_as_int(loaded[2][k].w);
#pragma unroll
        for (int c = 0; c < 3; ++c) {
            u[c][k] = __ldg(fields.displacement + c * fields.component_stride + points[k]);
        }
    }

#pragma unroll
    for (int k = 0; k < side; ++k) {
        if (k + 1 < side) load(0, k + 1), load(1, k + 1);
        float values[3][3] = {};
#pragma unroll
        for (int c = 0; c < 3; ++c) {
            add_line(values[c][0], u[c][k], 0, plain[0]);
            add_line(values[c][1], u[c][k], 1, plain[1]);
#pragma unroll
            for (int l = 0; l < side; ++l) values[c][2] += along_z.at[k][l] * u[c][l];
        }
        const float4 p = loaded[0][k], q = loaded[1][k], r = loaded[2][k];
        slopes_to_fluxes(values, {{{p.x, p.y, p.z}, {p.w, q.x, q.y}, {q.z, q.w, r.x}}, r.y, r.z});
#pragma unroll
        for (int c = 0; c < 3; ++c) {
            add_line(impulse[c][k], values[c][0], 0, transposed[0]);
            add_line(impulse[c][k], values[c][1], 1, transposed[1]);
#pragma unroll
            for (int l = 0; l < side; ++l) impulse[c][l] += along_z.at[k][l] * values[c][2];
        }
    }

#pragma unroll
    for (int k = 0; k < side; ++k) {
#pragma unroll
        for (int c = 0; c < 3; ++c) {
            atomicAdd(fields.momentum + c * fields.component_stride + points[k], impulse[c][k]);
        }
    }
}

// Four points a thread. It goes backwards, since the last points to be pushed are still in the
// cache, and the first will be wanted next.
struct MoveFourPoints {
    float4* displacement;
    const float4 *momentum, *step_over_mass;
    std::size_t component_stride;
    int count;

    __device__ void operator()(int index) const {
        const int i = count - 1 - index;
        const float4 s = __ldcs(step_over_mass + i);
        float4 u[3], p[3];
#pragma unroll
        for (int c = 0; c < 3; ++c) {
            u[c] = displacement[c * component_stride + i];
            p[c] = momentum[c * component_stride + i];
        }
#pragma unroll
        for (int c = 0; c < 3; ++c) {
            displacement[c * component_stride + i] = {u[c].x + s.x * p[c].x, u[c].y + s.y * p[c].y,
                                                      u[c].z + s.z * p[c].z, u[c].w + s.w * p[c].w};
        }
    }
};

template <class Body>
__global__ void __launch_bounds__(block_threads) each_index(int size, Body body) {
    const int i = blockIdx.x * block_threads + threadIdx.x;
    if (i < size) body(i);
}

}  // namespace wave
