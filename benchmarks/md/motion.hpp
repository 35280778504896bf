// Velocity Verlet, and the Nosé–Hoover thermostat.
//
// The stored velocities are half a step behind the positions, so that the kick that ends one step
// and the kick that begins the next take one pass over memory.
#pragma once

#include <cmath>

#include "setting.hpp"
#include "storage.hpp"

namespace md {

struct Motion {
    Position* positions;
    Vector* velocities;
    const Vector* forces;

    SHAKEDOWN_ANYWHERE double half_kick(int i, int axis) const {
        return time_step / 2 * forces[i].along[axis];
    }
    SHAKEDOWN_ANYWHERE double velocity_now(int i, int axis) const {
        return velocities[i].along[axis] + half_kick(i, axis);
    }
};

struct Advance {
    Motion motion;
    double scale;  // the thermostat's

    SHAKEDOWN_ANYWHERE void operator()(int i) const {
        Position position = motion.positions[i];
        Vector velocity;
        for (int axis = 0; axis < 3; ++axis) {
            velocity.along[axis] = scale * motion.velocity_now(i, axis) + motion.half_kick(i, axis);
            position.along[axis] += time_step * velocity.along[axis];
        }
        motion.positions[i] = position;
        motion.velocities[i] = velocity;
    }
};

struct MotionTotals {
    enum { speed_squared = 3 };  // after the momentum
    Motion motion;

    SHAKEDOWN_ANYWHERE Sums operator()(int i) const {
        const double x = motion.velocity_now(i, 0), y = motion.velocity_now(i, 1),
                     z = motion.velocity_now(i, 2);
        return {{x, y, z, x * x + y * y + z * z}};
    }
};

// All that the ranks must agree on before a step, so that it takes one all-reduce.
struct Forecast {
    enum { speed_squared, strays };
    Motion motion;
    const Position* when_listed;
    double leash_squared;

    SHAKEDOWN_ANYWHERE Sums operator()(int i) const {
        Sums sums{};
        double moved_squared = 0;
        for (int axis = 0; axis < 3; ++axis) {
            const double velocity = motion.velocity_now(i, axis);
            const double next = time_step * (velocity + motion.half_kick(i, axis));
            sums.of[speed_squared] += square(velocity);
            moved_squared +=
                square(motion.positions[i].along[axis] + next - when_listed[i].along[axis]);
        }
        sums.of[strays] = moved_squared > leash_squared;
        return sums;
    }
};

class Thermostat {
public:
    explicit Thermostat(const Setting& setting)
        : target_(setting.temperature), time_(setting.thermostat_time) {}

    // Returns the factor for the velocities.
    double step(double temperature) {
        push(temperature);
        const double scale = std::exp(-friction_ * time_step);
        friction_integral_ += friction_ * time_step;
        push(temperature * square(scale));
        return scale;
    }

    // What it has taken from each degree of freedom.
    double energy() const { return target_ * (square(friction_ * time_) / 2 + friction_integral_); }

private:
    void push(double temperature) {
        friction_ += time_step / 2 * (temperature / target_ - 1) / square(time_);
    }

    double target_, time_;
    double friction_ = 0, friction_integral_ = 0;
};

}  // namespace md
