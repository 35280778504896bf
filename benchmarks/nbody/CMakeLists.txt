shakedown_program(cpu cpu.cpp)
shakedown_program(gpu gpu.cu)
