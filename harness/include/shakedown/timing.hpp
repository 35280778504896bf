// Warm-up and sampling, the same for every benchmark.
#pragma once

#include <chrono>
#include <functional>
#include <vector>

namespace shakedown {

using Step = std::function<void()>;

class Clock {
public:
    virtual ~Clock() = default;
    virtual void start() = 0;
    virtual double stop() = 0;  // seconds since start(), once the work has finished
};

class WallClock : public Clock {
public:
    void start() override { started_ = std::chrono::steady_clock::now(); }
    double stop() override {
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count();
    }

private:
    std::chrono::steady_clock::time_point started_;
};

// For steps that time a part of themselves, and leave their preparation off the clock.
class SummingClock : public Clock {
public:
    void add(double seconds) { seconds_ += seconds; }
    void start() override { seconds_ = 0; }
    double stop() override { return seconds_; }

private:
    double seconds_ = 0;
};

struct TimingRules {
    double seconds = 0.5;  // of sampling
    int min_samples = 5;
    double warm_up_share = 1.0 / 3;  // of `seconds`, before them
};

// When the sampling took place, so that sensor readings can be matched to it.
struct Region {
    double begin = 0;  // Unix time
    double end = 0;
    double core_wait = 0;  // the largest share of it that a thread spent waiting for a core
};

class RegionTimer {
public:
    RegionTimer();
    Region finish() const;

private:
    double begin_;
    std::vector<std::pair<long, double>> waits_;
};

struct Timings {
    std::vector<double> step_seconds;  // one a sample; with several ranks, the slowest rank's
    long steps_a_sample = 1;
    Region region;
};

Timings sample(Clock& clock, const Step& step, const TimingRules& rules);

// For a step so long that one is a measurement, whatever `min_samples` says. A `rehearsal`, which
// is the same work on a small scale, does the warming up.
Timings sample_long(Clock& clock, const Step& step, const Step& rehearsal,
                    const TimingRules& rules);

// Of several ways to do the same work, the index of the one that is fastest here.
std::size_t fastest(Clock& clock, const std::vector<Step>& ways);

}  // namespace shakedown
