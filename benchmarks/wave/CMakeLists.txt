set(shared measure.cpp mesh.cpp model.cpp)
shakedown_program(cpu cpu.cpp ${shared} MPI)
shakedown_program(gpu gpu.cu ${shared} MPI GPU_HALO)
