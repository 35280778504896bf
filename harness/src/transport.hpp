#pragma once

#include <map>
#include <string>

namespace shakedown {

// Finds the transport by exchanging data with a far rank and seeing where the bytes arrive.
// Libraries name their choice in different ways, if at all, and fall back without a word.
//   transport: "tcp:INTERFACE", "rdma:PORT+PORT", "shm", "other", or "none" for a lone rank
//   ucx:       "yes" if UCX is running in this process
std::map<std::string, std::string> observe_transport();

std::string library_version();

}  // namespace shakedown
