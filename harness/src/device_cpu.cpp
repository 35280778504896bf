#include "device.hpp"

namespace shakedown::device {

bool pins_each_thread() { return true; }

void select() {}

std::vector<std::string> gpu_uuids() { return {}; }

}  // namespace shakedown::device
