shakedown_program(cpu cpu.cpp patterns.cpp all_pairs.cpp MPI)
shakedown_program(gpu gpu.cpp patterns.cpp all_pairs.cpp MPI)
