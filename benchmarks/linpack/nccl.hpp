// All that the solver asks of NCCL. A site may lack it, and MPI then carries everything.
#pragma once

#include <cuda_runtime.h>

#include "backend.hpp"

namespace nccl {

bool is_available();
// Every rank calls this, since some may have nothing to exchange in a small system.
void start();
void exchange(cudaStream_t stream, const Transfers& sends, const Transfers& receives);
// NCCL connects lazily, so call this after the solves.
void record_transport();

}  // namespace nccl
