// The CPU's BLAS, for the benchmarks that link it.
#pragma once

#include <sched.h>

#include "shakedown/case.hpp"
#include "shakedown/host.hpp"

// The Fortran interface, which every BLAS has. The rest is there only if the library is OpenBLAS.
extern "C" {
void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*,
            const double*, const int*, const double*, const int*, const double*, double*,
            const int*);
void sgemm_(const char*, const char*, const int*, const int*, const int*, const float*,
            const float*, const int*, const float*, const int*, const float*, float*, const int*);
[[gnu::weak]] char* openblas_get_config();
[[gnu::weak]] int openblas_get_parallel();
[[gnu::weak]] int openblas_setaffinity(int thread, std::size_t size, cpu_set_t* cpus);
}

namespace shakedown {

// Notes which library it is, and pins its threads.
inline void prepare_blas(Case& run) {
    if (openblas_get_config) run.note("blas", openblas_get_config());
    // A library that uses OpenMP runs on our pinned threads; this one has threads of its own.
    constexpr int uses_pthreads = 1;
    if (!openblas_setaffinity || openblas_get_parallel() != uses_pthreads) return;
    const std::vector<int>& cpus = launch_cpus();
    for (int worker = 0; worker + 1 < omp_get_max_threads(); ++worker) {
        cpu_set_t mask{};
        CPU_SET(cpus[(worker + 1) % cpus.size()], &mask);
        openblas_setaffinity(worker, sizeof mask, &mask);
    }
}

}  // namespace shakedown
