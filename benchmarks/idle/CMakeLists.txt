shakedown_program(gpu gpu.cpp LIBRARIES ${CMAKE_DL_LIBS})
