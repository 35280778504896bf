// The Lennard-Jones potential, 4 (r⁻¹² − r⁻⁶), cut off and not shifted.
#pragma once

#include "neighbours.hpp"

#if defined(__CUDA_ARCH__)
#define MD_PAIR_LOOP _Pragma("unroll 4")
#elif defined(__CUDACC__)
#define MD_PAIR_LOOP
#else
#define MD_PAIR_LOOP _Pragma("omp simd reduction(+ : x, y, z)")
#endif

namespace md {

// As SHOC counts the same kernel.
constexpr double flops_a_listed_pair = 8, more_flops_within_cutoff = 13;

SHAKEDOWN_ANYWHERE inline double pair_energy(double r_squared) {
    const double inverse_6 = 1 / (r_squared * r_squared * r_squared);
    return 4 * inverse_6 * (inverse_6 - 1);
}

// A GPU's division branches for extreme values, which keeps the next pairs' loads from starting
// early. One cubic step takes the hardware's 20-bit estimate to all of fp64's bits.
SHAKEDOWN_ANYWHERE inline double reciprocal(double value) {
#ifdef __CUDA_ARCH__
    double estimate;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(value));
    const double error = fma(-value, estimate, 1.0);
    return fma(estimate, fma(error, error, error), estimate);
#else
    return 1 / value;
#endif
}

SHAKEDOWN_ANYWHERE inline double force_over_distance(double r_squared) {
    const double inverse_2 = reciprocal(r_squared);
    const double inverse_6 = inverse_2 * inverse_2 * inverse_2;
    return inverse_2 * inverse_6 * (48 * inverse_6 - 24);
}

struct Pairs {
    const Position* positions;
    Lists lists;
    double cutoff_squared;

    // The part of the force on atom i that falls to one of the `lanes` threads that share its list.
    template <int lanes>
    SHAKEDOWN_ANYWHERE Vector force(int i, int lane) const {
        const double own_x = positions[i].along[0], own_y = positions[i].along[1],
                     own_z = positions[i].along[2];
        const int* list = lists.of(i);
        const int length = lists.lengths[i];
        double x = 0, y = 0, z = 0;
        MD_PAIR_LOOP
        for (int k = lane; k < length; k += lanes) {
            const Position& other = positions[list[k]];
            const double dx = own_x - other.along[0], dy = own_y - other.along[1],
                         dz = own_z - other.along[2];
            const double r_squared = dx * dx + dy * dy + dz * dz;
            const double uncut = force_over_distance(r_squared);
            const double strength = r_squared < cutoff_squared ? uncut : 0;
            x += strength * dx;
            y += strength * dy;
            z += strength * dz;
        }
        return {{x, y, z}};
    }
};

// Each pair counts twice.
struct PairTotals {
    enum { energy, virial, within_cutoff, listed };
    Pairs pairs;

    SHAKEDOWN_ANYWHERE Sums operator()(int i) const {
        const int length = pairs.lists.lengths[i];
        Sums sums{};
        sums.of[listed] = length;
        for (int k = 0; k < length; ++k) {
            const double r_squared =
                distance_squared(pairs.positions[i], pairs.positions[pairs.lists.of(i)[k]]);
            if (r_squared >= pairs.cutoff_squared) continue;
            sums.of[energy] += pair_energy(r_squared);
            sums.of[virial] += force_over_distance(r_squared) * r_squared;
            sums.of[within_cutoff] += 1;
        }
        return sums;
    }
};

// The square of the difference from a force that is found plainly.
struct ForceError {
    Pairs pairs;
    const Vector* forces;

    SHAKEDOWN_ANYWHERE Sums operator()(int i) const {
        const Position own = pairs.positions[i];
        Vector error = forces[i];
        for (int k = 0; k < pairs.lists.lengths[i]; ++k) {
            const Position other = pairs.positions[pairs.lists.of(i)[k]];
            const double r_2 = distance_squared(own, other), r_8 = square(square(r_2));
            if (r_2 >= pairs.cutoff_squared) continue;
            const double strength = 48 * r_2 / square(r_8) - 24 / r_8;
            for (int axis = 0; axis < 3; ++axis) {
                error.along[axis] -= strength * (own.along[axis] - other.along[axis]);
            }
        }
        return {{square(error.along[0]) + square(error.along[1]) + square(error.along[2])}};
    }
};

}  // namespace md
