#include <algorithm>
#include <cstdlib>

#include "gpu_backend.hpp"
#include "gpu_route.hpp"
#include "solver.hpp"

using namespace shakedown;

namespace {

// The library's own solver, on the whole matrix, as a baseline.
class WholeCusolver : public Solver {
public:
    WholeCusolver(GpuBackend& backend, const Grid& grid, const System& system)
        : backend_(backend),
          share_{system, grid.rows, grid.columns, false},
          memory_(std::size_t(system.n + 1) * system.n),
          a_{memory_.data(), system.n, system.n, system.n} {
        backend.cusolver().reserve_for(a_);
    }

    void generate() override {
        backend_.generate(a_.some_lines(0, a_.lines + 1), share_);
        backend_.drain(Queue::urgent);
    }

    std::vector<double> solve() override {
        double* b = a_.line(a_.lines);
        backend_.cusolver().factor(a_);
        backend_.cusolver().solve(a_, b);
        std::vector<double> x(a_.lines);
        backend_.copy(x.data(), b, x.size() * sizeof(double));
        backend_.drain(Queue::urgent);
        return x;
    }

private:
    GpuBackend& backend_;
    Share share_;
    DeviceArray<double> memory_;
    Block a_;
};

// A product covers at most 16,384 columns, the width at which the solver was timed.
int default_chunk(const Grid& grid) { return std::clamp(16384 / grid.nb(), 1, 16); }

GpuId gpu_id() {
    cudaDeviceProp properties;
    CUDA_CHECK(cudaGetDeviceProperties(&properties, launch_gpus().at(0)));
    return std::to_array(properties.uuid.bytes);
}

}  // namespace

void benchmark(Case& run) {
    const std::string solver = solver_name(run);
    if (solver != "shakedown" && solver != "cusolver") {
        throw Unsupported("the solver '" + solver + "' does not run on GPUs");
    }
    if (solver == "cusolver" && world::size() > 1) throw Unsupported("cuSOLVER uses one GPU");

    const Route route =
        world::size() > 1 ? choose_gpu_route(run, nccl::is_available(), gpu_id()) : Route::staged;
    if (route == Route::queued) nccl::start();
    GpuBackend backend(route, panel_width(run));
    run.note("blas", backend.blas_version());
    // With this, cuBLAS 13 may build fp64 products from integer ones, and beat the fp64 peak.
    const char* emulation = std::getenv("CUBLAS_EMULATE_DOUBLE_PRECISION");
    if (emulation && std::string(emulation) != "0") run.note("fp64_emulation", "allowed");

    measure(run, backend, [&](const Grid& grid, const System& system) -> std::unique_ptr<Solver> {
        if (solver == "cusolver") return std::make_unique<WholeCusolver>(backend, grid, system);
        return block_cyclic_solver(backend, grid, system,
                                   factoring_by_tournament(run, backend, grid),
                                   tuning_of(run, default_chunk(grid)));
    });
    if (route == Route::queued) nccl::record_transport();
}
