# Builds one program for each folder in SHAKEDOWN_BENCHMARKS, into bin/, named after the folder.
cmake_minimum_required(VERSION 3.25)
project(shakedown LANGUAGES CXX)

set(SHAKEDOWN_DEVICE cpu CACHE STRING "cpu or gpu")
set(SHAKEDOWN_BENCHMARKS "" CACHE STRING "The benchmarks' folders")

set(CMAKE_BUILD_TYPE Release)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)

find_package(OpenMP REQUIRED COMPONENTS CXX)
find_path(JSON_INCLUDE_DIR nlohmann/json.hpp HINTS ${CMAKE_SOURCE_DIR}/../headers REQUIRED)

# The build runs on a compute node, so "native" is the processor that will be measured.
if(SHAKEDOWN_CPU_TARGET)
    set(host_flags -march=${SHAKEDOWN_CPU_TARGET})
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
    set(host_flags -march=native -mtune=native -mprefer-vector-width=512)
else()
    set(host_flags -mcpu=native)
endif()
set(warnings -Wall -Wextra)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${host_flags};${warnings};-fno-math-errno>")

add_library(harness STATIC
    src/main.cpp src/case.cpp src/timing.cpp src/copies.cpp src/placement.cpp src/host.cpp)
target_include_directories(harness PUBLIC include)
target_include_directories(harness SYSTEM PRIVATE ${JSON_INCLUDE_DIR})
target_link_libraries(harness PUBLIC OpenMP::OpenMP_CXX)
# It only reads arguments and prints results, and would take longest to optimise.
set_source_files_properties(src/main.cpp PROPERTIES COMPILE_OPTIONS -O0)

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

add_library(one_rank OBJECT EXCLUDE_FROM_ALL src/world_single.cpp)
target_link_libraries(one_rank PUBLIC harness)

# Only once a benchmark asks for it, so that the others build where there is no MPI.
function(add_mpi_targets)
    set(MPI_CXX_SKIP_MPICXX ON)
    find_package(MPI REQUIRED COMPONENTS CXX GLOBAL)
    set(harness_dir ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
    add_library(many_ranks OBJECT ${harness_dir}/src/world_mpi.cpp ${harness_dir}/src/ranks_mpi.cpp
                                  ${harness_dir}/src/transport.cpp)
    target_link_libraries(many_ranks PUBLIC harness MPI::MPI_CXX ${CMAKE_DL_LIBS})
    add_library(mpi_profile SHARED ${harness_dir}/profile/mpi_profile.cpp)
    target_link_libraries(mpi_profile PRIVATE MPI::MPI_CXX ${CMAKE_DL_LIBS})
    set_target_properties(mpi_profile PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
endfunction()

function(find_nccl)
    find_path(NCCL_INCLUDE_DIR nccl.h HINTS ENV NCCL_HOME PATH_SUFFIXES include ${ARGN})
    find_library(NCCL_LIBRARY nccl HINTS ENV NCCL_HOME PATH_SUFFIXES lib ${ARGN})
endfunction()

# shakedown_program(DEVICE SOURCE... [MPI] [GPU_HALO] [LIBRARIES NAME...]), called by each benchmark.
function(shakedown_program device)
    cmake_parse_arguments(PARSE_ARGV 1 program "MPI;GPU_HALO" "" LIBRARIES)
    if(NOT device STREQUAL SHAKEDOWN_DEVICE)
        return()
    endif()
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
    add_executable(${name}-program ${program_UNPARSED_ARGUMENTS})
    set_target_properties(${name}-program PROPERTIES OUTPUT_NAME ${name})
    if("BLAS::BLAS" IN_LIST program_LIBRARIES)
        find_package(BLAS REQUIRED)
    endif()
    if(program_GPU_HALO)
        # A site may lack NCCL, and the cases that need it are then skipped.
        find_nccl()
        set(halo_source halo_no_nccl.cpp)
        if(NCCL_INCLUDE_DIR AND NCCL_LIBRARY)
            set(halo_source halo_nccl.cpp)
            list(APPEND program_LIBRARIES nccl)
        endif()
        target_sources(${name}-program PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/src/${halo_source})
    endif()
    if("nccl" IN_LIST program_LIBRARIES)
        find_nccl(REQUIRED)
        target_include_directories(${name}-program SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
        target_sources(${name}-program PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/src/nccl.cpp)
        list(TRANSFORM program_LIBRARIES REPLACE "^nccl$" ${NCCL_LIBRARY})
    endif()
    if(program_MPI AND NOT TARGET many_ranks)
        add_mpi_targets()
    endif()
    if(program_MPI)
        target_link_libraries(${name}-program PRIVATE many_ranks ${program_LIBRARIES})
    else()
        target_link_libraries(${name}-program PRIVATE one_rank ${program_LIBRARIES})
    endif()
endfunction()

foreach(folder IN LISTS SHAKEDOWN_BENCHMARKS)
    cmake_path(GET folder FILENAME name)
    add_subdirectory(${folder} benchmarks/${name})
endforeach()

file(WRITE ${CMAKE_BINARY_DIR}/compilers.txt
    "C++ compiler=${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\n"
    "CUDA=${CMAKE_CUDA_COMPILER_VERSION}\n")
