# Builds one program for each folder in SHAKEDOWN_BENCHMARKS, into bin/, named after the folder.
cmake_minimum_required(VERSION 3.25.2)
project(shakedown LANGUAGES CXX)

set(SHAKEDOWN_DEVICE cpu CACHE STRING "cpu or gpu")
set(SHAKEDOWN_BENCHMARKS "" CACHE STRING "The benchmarks' folders")

set(CMAKE_BUILD_TYPE Release)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)

find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)

# The build runs on a compute node, so "native" is the processor that will be measured.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
    set(host_flags -march=native -mtune=native -mprefer-vector-width=512)
else()
    set(host_flags -mcpu=native)
endif()
set(warnings -Wall -Wextra)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${host_flags};${warnings};-fno-math-errno>")

add_library(harness STATIC src/main.cpp src/case.cpp src/timing.cpp src/placement.cpp src/host.cpp)
target_include_directories(harness PUBLIC include)
target_link_libraries(harness PUBLIC OpenMP::OpenMP_CXX
    PRIVATE nlohmann_json::nlohmann_json CLI11::CLI11)

if(SHAKEDOWN_DEVICE STREQUAL "gpu")
    enable_language(CUDA)
    find_package(CUDAToolkit REQUIRED)
    list(JOIN warnings "," host_warnings)
    add_compile_options(
        "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda;--expt-relaxed-constexpr;-Xcompiler=${host_warnings},-fopenmp>")
    target_sources(harness PRIVATE src/device_gpu.cpp)
    target_link_libraries(harness PUBLIC CUDA::cudart_static)
else()
    target_sources(harness PRIVATE src/device_cpu.cpp)
endif()

add_library(one_rank OBJECT src/team_single.cpp)
target_link_libraries(one_rank PUBLIC harness)

# shakedown_program(DEVICE SOURCE... [LIBRARIES NAME...]), called by each benchmark.
function(shakedown_program device)
    cmake_parse_arguments(PARSE_ARGV 1 program "" "" LIBRARIES)
    if(NOT device STREQUAL SHAKEDOWN_DEVICE)
        return()
    endif()
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
    add_executable(${name}-program ${program_UNPARSED_ARGUMENTS})
    set_target_properties(${name}-program PROPERTIES OUTPUT_NAME ${name})
    if("BLAS::BLAS" IN_LIST program_LIBRARIES)
        find_package(BLAS REQUIRED)
    endif()
    target_link_libraries(${name}-program PRIVATE one_rank ${program_LIBRARIES})
endfunction()

foreach(folder IN LISTS SHAKEDOWN_BENCHMARKS)
    cmake_path(GET folder FILENAME name)
    add_subdirectory(${folder} benchmarks/${name})
endforeach()

file(WRITE ${CMAKE_BINARY_DIR}/compilers.txt
    "C++ compiler=${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\n"
    "CUDA=${CMAKE_CUDA_COMPILER_VERSION}\n")
