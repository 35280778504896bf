// The forces of as many elements as a vector register has lanes.
#pragma once

#include "element.hpp"

namespace wave {

#if defined(__AVX512F__)
constexpr int lanes = 16;
#elif defined(__AVX__)
constexpr int lanes = 8;
#else
constexpr int lanes = 4;
#endif
using Lanes = float __attribute__((vector_size(4 * lanes)));
using Quad = float __attribute__((vector_size(16)));  // x, y and z of a point, and one more

struct Batch {
    int points[element_nodes][lanes];
    Properties<Lanes> properties[element_nodes];
};

// One component at every node. Four lanes at a time are moved to and from the points.
union NodeValue {
    Lanes all;
    Quad fours[lanes / 4];
};
using NodeValues = NodeValue[element_nodes];

inline void transpose(Quad (&q)[4]) {
    const Quad low01{q[0][0], q[1][0], q[0][1], q[1][1]},
        high01{q[0][2], q[1][2], q[0][3], q[1][3]};
    const Quad low23{q[2][0], q[3][0], q[2][1], q[3][1]},
        high23{q[2][2], q[3][2], q[2][3], q[3][3]};
    q[0] = Quad{low01[0], low01[1], low23[0], low23[1]};
    q[1] = Quad{low01[2], low01[3], low23[2], low23[3]};
    q[2] = Quad{high01[0], high01[1], high23[0], high23[1]};
    q[3] = Quad{high01[2], high01[3], high23[2], high23[3]};
}

enum class Product { slopes, transposed, add_transposed };

// Along one line of five nodes.
template <Product product, int stride>
inline __attribute__((always_inline)) void multiply_line(const NodeValue* from, NodeValue* to) {
    Lanes in[side];
#pragma GCC unroll 5
    for (int l = 0; l < side; ++l) in[l] = from[l * stride].all;
#pragma GCC unroll 5
    for (int i = 0; i < side; ++i) {
        // Negative zero is the one that a compiler may leave out of a sum.
        Lanes sum = product == Product::add_transposed ? to[i * stride].all : -Lanes{};
#pragma GCC unroll 5
        for (int l = 0; l < side; ++l) {
            const float weight = product == Product::slopes ? slopes.at[i][l] : slopes.at[l][i];
            if (weight != 0) sum += weight * in[l];
        }
        to[i * stride].all = sum;
    }
}

// Calls add(point, impulse) for every node of every lane. It works a plane at a time, to stay in
// the first cache, and asks for the next batch all the while, so that the memory is never idle.
template <class Add>
void push_batch(const Batch& batch, const Batch& next, const Quad* displacement, Add add) {
    constexpr int cache_line = 64, pauses = 2 * 3 * plane_nodes + 2 * element_nodes;
    constexpr int lines_a_pause = sizeof(Batch) / cache_line / pauses + 1;
    const char* ahead = reinterpret_cast<const char*>(&next);
    const char* const last = ahead + sizeof(Batch) - 1;
    const auto prefetch = [&] {
        for (int i = 0; i < lines_a_pause && ahead <= last; ++i, ahead += cache_line) {
            __builtin_prefetch(ahead, 0, 2);
        }
    };

    NodeValues u[3], z[3];
    for (int node = 0; node < element_nodes; ++node) {
        prefetch();
        for (int four = 0; four < lanes / 4; ++four) {
            const int* p = batch.points[node] + 4 * four;
            Quad q[4] = {displacement[p[0]], displacement[p[1]], displacement[p[2]],
                         displacement[p[3]]};
            transpose(q);
            for (int c = 0; c < 3; ++c) u[c][node].fours[four] = q[c];
        }
    }
    for (int c = 0; c < 3; ++c) {
        for (int n = 0; n < plane_nodes; ++n) {
            multiply_line<Product::slopes, plane_nodes>(u[c] + n, z[c] + n);
        }
    }
    for (int first = 0; first < element_nodes; first += plane_nodes) {
        NodeValue x[3][plane_nodes], y[3][plane_nodes];
        for (int c = 0; c < 3; ++c) {
            for (int i = 0; i < side; ++i) {
                prefetch();
                multiply_line<Product::slopes, 1>(u[c] + first + side * i, x[c] + side * i);
                multiply_line<Product::slopes, side>(u[c] + first + i, y[c] + i);
            }
        }
        for (int n = 0; n < plane_nodes; ++n) {
            Lanes values[3][3];
            for (int c = 0; c < 3; ++c) {
                values[c][0] = x[c][n].all;
                values[c][1] = y[c][n].all;
                values[c][2] = z[c][first + n].all;
            }
            slopes_to_fluxes(values, batch.properties[first + n]);
            for (int c = 0; c < 3; ++c) {
                x[c][n].all = values[c][0];
                y[c][n].all = values[c][1];
                z[c][first + n].all = values[c][2];
            }
        }
        // This plane's displacement has been used, and its impulses take its place.
        for (int c = 0; c < 3; ++c) {
            for (int i = 0; i < side; ++i) {
                prefetch();
                multiply_line<Product::transposed, 1>(x[c] + side * i, u[c] + first + side * i);
            }
            for (int i = 0; i < side; ++i) {
                multiply_line<Product::add_transposed, side>(y[c] + i, u[c] + first + i);
            }
        }
    }
    for (int c = 0; c < 3; ++c) {
        for (int n = 0; n < plane_nodes; ++n) {
            multiply_line<Product::add_transposed, plane_nodes>(z[c] + n, u[c] + n);
        }
    }
    for (int node = 0; node < element_nodes; ++node) {
        prefetch();
        for (int four = 0; four < lanes / 4; ++four) {
            Quad q[4] = {u[0][node].fours[four], u[1][node].fours[four], u[2][node].fours[four]};
            transpose(q);
            for (int i = 0; i < 4; ++i) add(batch.points[node][4 * four + i], q[i]);
        }
    }
}

}  // namespace wave
