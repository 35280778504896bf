// For the benchmarks that call MPI themselves. MPI's errors are fatal, so calls are not checked.
#pragma once

#include <mpi.h>

namespace shakedown {

bool mpi_is_cuda_aware();

// What the variant asks for GPU data on its way to MPI.
enum class GpuRoute { either, direct, staged };
GpuRoute requested_gpu_route();

// Whether to hand MPI pointers to GPU memory. Throws Unsupported if `route` cannot be honoured.
bool sends_from_gpu(GpuRoute route);

}  // namespace shakedown
