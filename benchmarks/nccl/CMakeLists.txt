shakedown_program(gpu gpu.cu MPI LIBRARIES nccl)
