#include "cpu_backend.hpp"
#include "solver.hpp"

using namespace shakedown;

void benchmark(Case& run) {
    prepare_blas(run);
    CpuBackend backend;
    const std::string solver = solver_name(run);
    if (solver != "shakedown" && solver != "scalapack") {
        throw Unsupported("the solver '" + solver + "' does not run on CPUs");
    }
    if (run.has("carrier") && run.text("carrier") == "nccl") {
        throw Unsupported("NCCL carries data between GPUs");
    }
    measure(run, backend, [&](const Grid& grid, const System& system) {
        if (solver == "scalapack") return scalapack_solver(backend, grid, system);
        const Tuning tuning = tuning_of(run, 16 * omp_get_max_threads());
        return block_cyclic_solver(backend, grid, system, factoring_in_place(grid), tuning);
    });
}
