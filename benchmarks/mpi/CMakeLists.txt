shakedown_program(cpu cpu.cpp patterns.cpp all_pairs.cpp rounds.cpp MPI)
shakedown_program(gpu gpu.cpp patterns.cpp all_pairs.cpp rounds.cpp MPI)
