// What differs between a CPU program and a GPU program; each links one implementation.
#pragma once

#include <string>
#include <vector>

namespace shakedown::device {

// Not on a GPU's host: the threads that its libraries start would inherit the main thread's core.
bool pins_each_thread();

// Called before each case.
void select();

// As the driver reports them, for the devices that this rank drove.
std::vector<std::string> gpu_uuids();

}  // namespace shakedown::device
