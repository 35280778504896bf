shakedown_program(gpu gpu.cu communicator.cpp MPI LIBRARIES nccl)
