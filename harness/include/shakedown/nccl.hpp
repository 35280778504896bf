// The launch's NCCL communicator, and the transport that NCCL chose for it.
// For programs that have `nccl` among their LIBRARIES.
#pragma once

#include <nccl.h>

#include <stdexcept>
#include <string>

#define NCCL_CHECK(call) ::shakedown::check_nccl((call), #call)

namespace shakedown {

inline void check_nccl(ncclResult_t status, const char* call) {
    if (status != ncclSuccess) {
        throw std::runtime_error(std::string(ncclGetErrorString(status)) + " in " + call + ": " +
                                 ncclGetLastError(nullptr));
    }
}

// Made on first use, and shared by the cases of the launch.
ncclComm_t communicator();

// NCCL connects lazily, so call this after communicating.
void record_transport();

}  // namespace shakedown
