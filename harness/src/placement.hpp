// Pinning this rank's threads, and observing where it really ran.
#pragma once

#include <nlohmann/json.hpp>

namespace shakedown {

void pin_threads();

// Read back from the kernel and the driver, so that the pipeline can hold it against the plan.
nlohmann::json observed_placement();

}  // namespace shakedown
