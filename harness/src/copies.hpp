// Throughput mode: independent copies of a program that must measure at the same time.
#pragma once

#include "shakedown/timing.hpp"

namespace shakedown {

// Returns once every copy on this node has come as far, doing `work` meanwhile so that the others
// never have the machine to themselves. With no other copies it returns at once.
void work_until_copies_arrive(const Step& work);

}  // namespace shakedown
