// The forces of as many elements as a vector register has lanes.
#pragma once

#include <cstddef>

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

template <int... places>
Quad pick(Quad a, Quad b) {
#if __has_builtin(__builtin_shufflevector)
    return __builtin_shufflevector(a, b, places...);
#else
    using Places = int __attribute__((vector_size(16)));
    return __builtin_shuffle(a, b, Places{places...});
#endif
}

inline void transpose(Quad (&q)[4]) {
    const Quad low01 = pick<0, 4, 1, 5>(q[0], q[1]), high01 = pick<2, 6, 3, 7>(q[0], q[1]);
    const Quad low23 = pick<0, 4, 1, 5>(q[2], q[3]), high23 = pick<2, 6, 3, 7>(q[2], q[3]);
    q[0] = pick<0, 1, 4, 5>(low01, low23);
    q[1] = pick<2, 3, 6, 7>(low01, low23);
    q[2] = pick<0, 1, 4, 5>(high01, high23);
    q[3] = pick<2, 3, 6, 7>(high01, high23);
}

inline void gather(const Batch& batch, const Quad* displacement, NodeValues (&u)[3]) {
    for (int node = 0; node < element_nodes; ++node) {
        for (int four = 0; four < lanes / 4; ++four) {
            const int* p = batch.points[node] + 4 * four;
            Quad q[4] = {displacement[p[0]], displacement[p[1]], displacement[p[2]],
                         displacement[p[3]]};
            transpose(q);
            for (int c = 0; c < 3; ++c) u[c][node].fours[four] = q[c];
        }
    }
}

// Calls add(point, impulse) for every node of every lane.
template <class Add>
void scatter(const Batch& batch, const NodeValues (&impulses)[3], Add add) {
    for (int node = 0; node < element_nodes; ++node) {
        for (int four = 0; four < lanes / 4; ++four) {
            Quad q[4] = {};
            for (int c = 0; c < 3; ++c) q[c] = impulses[c][node].fours[four];
            transpose(q);
#pragma GCC unroll 4
            for (int i = 0; i < 4; ++i) add(batch.points[node][4 * four + i], q[i]);
        }
    }
}

// Asks for what is needed next, a node's share at a time, so that memory and arithmetic overlap.
struct Prefetcher {
    const Batch &batch, &next;
    const Quad *displacement, *momentum;

    __attribute__((always_inline)) void operator()(int node) const {
        constexpr std::size_t line = 64, share = sizeof(Batch) / element_nodes;
        const char* const part = reinterpret_cast<const char*>(&next) + node * share;
        for (std::size_t done = 0; done < share; done += line) fetch(part + done);
        if (node % side % degree) return;  // a row's first four points are one line of the cache
        for (int lane = 0; lane < lanes; ++lane) {
            fetch(momentum + batch.points[node][lane]);
            fetch(displacement + next.points[node][lane]);
        }
    }

    __attribute__((always_inline)) static void fetch(const void* address) {
        __builtin_prefetch(address, 0, 2);
    }
};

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

// In place, and a plane at a time, to stay in the first cache.
inline void displacements_to_impulses(const Batch& batch, NodeValues (&u)[3], Prefetcher prefetch) {
    NodeValues z[3];
    for (int c = 0; c < 3; ++c) {
        for (int n = 0; n < plane_nodes; ++n) {
            multiply_line<Product::slopes, plane_nodes>(u[c] + n, z[c] + n);
        }
    }
    for (int first = 0; first < element_nodes; first += plane_nodes) {
        NodeValue x[3][plane_nodes], y[3][plane_nodes];
        for (int c = 0; c < 3; ++c) {
            for (int i = 0; i < side; ++i) {
                multiply_line<Product::slopes, 1>(u[c] + first + side * i, x[c] + side * i);
                multiply_line<Product::slopes, side>(u[c] + first + i, y[c] + i);
            }
        }
        for (int n = 0; n < plane_nodes; ++n) {
            prefetch(first + n);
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
}

}  // namespace wave
