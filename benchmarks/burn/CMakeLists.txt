shakedown_program(gpu gpu.cu LIBRARIES CUDA::cublas)
