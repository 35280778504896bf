// The medium, and the analytic solution in it: a P wave and an S wave that cross the mesh
// obliquely.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "mesh.hpp"

namespace wave {

constexpr double density = 2.7, p_speed = 1, s_speed = 0.55;
constexpr double shear_modulus = density * s_speed * s_speed;
constexpr double lame_lambda = density * p_speed * p_speed - 2 * shear_modulus;
constexpr double time_step = 0.05;

class PlaneWaves {
public:
    PlaneWaves(const Triple& whole, std::uint64_t seed) {
        constexpr double elements_a_period = 12;  // along each axis, where the box has room
        Vector k;
        for (int a = 0; a < 3; ++a) {
            const double periods = std::max(1.0, std::floor(whole[a] / elements_a_period));
            k[a] = 2 * std::numbers::pi * periods / whole[a];
        }
        wavenumber_ = std::hypot(k[0], k[1], k[2]);
        const Vector across{k[1] * k[2], 2 * k[0] * k[2], k[0] * k[1]};
        waves_ = {wave(k, k, p_speed, shakedown::random_signed(seed, 0)),
                  wave({k[0], -k[1], k[2]}, across, s_speed, shakedown::random_signed(seed, 1))};
    }

    // Each wave's amplitude is 1.
    Vector displacement(const Vector& x, std::int64_t step) const {
        Vector sum{};
        for (const Wave& each : waves_) {
            const double along = each.k[0] * x[0] + each.k[1] * x[1] + each.k[2] * x[2];
            const double height = std::sin(along + each.phase - each.phase_a_step * step);
            for (int d = 0; d < 3; ++d) sum[d] += height * each.direction[d];
        }
        return sum;
    }

    // The error of the interpolation, and the drift of phase that the mesh and rounding cause:
    // each about ten times what a right run shows.
    double tolerance(std::int64_t steps) const {
        return 1e-4 * std::pow(wavenumber_, 5) + 2e-5 +
               steps * (3e-9 * std::pow(wavenumber_, 9) + 1e-7);
    }

private:
    struct Wave {
        Vector k, direction;
        double phase, phase_a_step;
    };

    Wave wave(Vector k, Vector direction, double speed, double half_turns) const {
        const double length = std::hypot(direction[0], direction[1], direction[2]);
        for (double& component : direction) component /= length;
        // Central differences raise the frequency by a known amount, which so needs no tolerance.
        const double phase_a_step = 2 * std::asin(speed * wavenumber_ * time_step / 2);
        return {k, direction, std::numbers::pi * half_turns, phase_a_step};
    }

    double wavenumber_;
    std::array<Wave, 2> waves_;
};

}  // namespace wave
