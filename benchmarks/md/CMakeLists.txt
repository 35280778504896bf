# Lets the loop over pairs be vectorised with its division and its cutoff. No result changes.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-trapping-math>)
shakedown_program(cpu cpu.cpp MPI)
shakedown_program(gpu gpu.cu MPI GPU_HALO)
