// The problem, its counting rule and its check, for both devices.
#pragma once

#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "shakedown/case.hpp"
#include "shakedown/host.hpp"
#include "shakedown/random.hpp"

constexpr double softening_squared = 0.0078125, time_step = 0.0009765625;

// A position with its mass, or a velocity or an acceleration.
template <class T>
struct alignas(16) Body {
    T x, y, z, mass;
};

template <class T>
std::vector<Body<T>> random_cloud(const shakedown::Case& run) {
    std::vector<Body<T>> bodies(run.integer("bodies"));
    const auto random = [seed = run.seed(0)](std::size_t i) {
        return shakedown::random_signed(seed, i);
    };
    for (std::size_t i = 0; i < bodies.size(); ++i) {
        bodies[i] = {T(random(4 * i)), T(random(4 * i + 1)), T(random(4 * i + 2)),
                     T((1 + random(4 * i + 3) / 2) / bodies.size())};
    }
    return bodies;
}

// With y close to 1/sqrt(r2), this is mass/sqrt(r2)^3. It corrects y^3 by the binomial series of
// (1 - e)^(-3/2), which takes fewer operations than refining y by Newton's method and cubing it.
template <int terms, class Number, class T>
SHAKEDOWN_ANYWHERE inline Number pull(T mass, Number r2, Number y) {
    constexpr T series[] = {1.5, 1.875, 2.1875, 2.4609375, 2.70703125};
    const Number y2 = y * y, rough = mass * y * y2;
    if constexpr (terms == 0) {
        return rough;
    } else {
        const Number e = T(1) - r2 * y2;
        Number sum = series[terms - 1] * e + series[terms - 2];
        for (int term = terms - 3; term >= 0; --term) sum = sum * e + series[term];
        return rough * (sum * e) + rough;
    }
}

template <class T>
void report(shakedown::Case& run, const shakedown::Timings& timings) {
    const double interactions = std::pow(run.number("bodies"), 2);
    run.report_giga_rate("rate", (sizeof(T) == 8 ? 30 : 20) * interactions, timings);
    run.report_rate("interactions", interactions, timings);
}

// Relative to the sum of the pulls' sizes, because the pulls themselves largely cancel.
template <class T>
double acceleration_error(const std::vector<Body<T>>& bodies, Body<T> body, Body<T> found) {
    long double x = 0, y = 0, z = 0, size = 0;
    for (const Body<T>& other : bodies) {
        const long double dx = static_cast<long double>(other.x) - body.x;
        const long double dy = static_cast<long double>(other.y) - body.y;
        const long double dz = static_cast<long double>(other.z) - body.z;
        const long double r2 = dx * dx + dy * dy + dz * dz + softening_squared;
        const long double strength = other.mass / (r2 * sqrtl(r2));
        x += strength * dx, y += strength * dy, z += strength * dz;
        size += strength * (fabsl(dx) + fabsl(dy) + fabsl(dz));
    }
    return shakedown::deviation(
        (fabsl(found.x - x) + fabsl(found.y - y) + fabsl(found.z - z)) / size, 0);
}

// `accelerations` were computed from `before`, and moved the bodies to `after`.
template <class T>
void verify_step(shakedown::Case& run, const std::vector<Body<T>>& before,
                 const std::vector<Body<T>>& accelerations, const std::vector<Body<T>>& velocities,
                 const std::vector<Body<T>>& after) {
    using shakedown::deviation;
    const std::size_t n = before.size(), checked = 64;
    const double rounding = std::numeric_limits<T>::epsilon();
    const double tolerance = 8 * rounding * (4 + std::sqrt(n));

    const auto error_of_sample = [&](std::size_t sample) {
        const std::size_t i = sample * (n - 1) / (checked - 1);
        return acceleration_error(before, before[i], accelerations[i]);
    };
    run.verify("accelerations", shakedown::largest_on_host(checked, error_of_sample), tolerance);

    long double x = 0, y = 0, z = 0, size = 0;
    for (std::size_t i = 0; i < n; ++i) {
        const long double mass = before[i].mass;
        const Body<T>& a = accelerations[i];
        x += mass * a.x, y += mass * a.y, z += mass * a.z;
        size += mass * (std::abs(a.x) + std::abs(a.y) + std::abs(a.z));
    }
    run.verify("momentum", (fabsl(x) + fabsl(y) + fabsl(z)) / size, tolerance / 4);

    const auto error_of_move = [&](std::size_t i) {
        const auto off = [](double from, double speed, double to) {
            return deviation(to, from + time_step * speed) / (1 + std::abs(to));
        };
        return std::max({off(before[i].x, velocities[i].x, after[i].x),
                         off(before[i].y, velocities[i].y, after[i].y),
                         off(before[i].z, velocities[i].z, after[i].z),
                         deviation(after[i].mass, before[i].mass)});
    };
    run.verify("positions", shakedown::largest_on_host(n, error_of_move), 2 * rounding);
}

template <class T>
SHAKEDOWN_ANYWHERE inline Body<T> moved(Body<T> body, Body<T>& velocity, Body<T> acceleration) {
    constexpr T dt = time_step;
    velocity = {velocity.x + dt * acceleration.x, velocity.y + dt * acceleration.y,
                velocity.z + dt * acceleration.z, 0};
    return {body.x + dt * velocity.x, body.y + dt * velocity.y, body.z + dt * velocity.z,
            body.mass};
}
