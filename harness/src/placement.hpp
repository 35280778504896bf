// Pinning this rank's threads, and observing where it really ran.
#pragma once

#include <set>
#include <string>

namespace shakedown {

void pin_threads();

// Read back from the kernel, so that the pipeline can hold it against the plan.
struct Placement {
    std::string host;
    std::set<int> cpus;
    int threads = 0;
    std::set<unsigned> numa;
    std::set<std::string> libraries;
};

Placement observed_placement();

}  // namespace shakedown
