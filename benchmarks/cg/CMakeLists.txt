shakedown_program(cpu cpu.cpp MPI)
shakedown_program(gpu gpu.cu MPI)
