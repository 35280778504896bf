#include "shakedown/gpu.hpp"

#include <dlfcn.h>

#include <thread>

#include "shakedown/case.hpp"

using namespace shakedown;

namespace {

// The runtime cannot say without making one, so ask the driver that it has loaded.
bool context_exists(int gpu) {
    using Query = int (*)(int device, unsigned* flags, int* active);
    void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    const auto query = reinterpret_cast<Query>(dlsym(driver, "cuDevicePrimaryCtxGetState"));
    unsigned flags = 0;
    int active = 0;
    if (!query || query(gpu, &flags, &active) != 0)
        throw std::runtime_error("the driver does not answer");
    return active;
}

}  // namespace

bool wants_gpu_context() { return false; }

// The pipeline fills in `power` from its sensor readings over the region that this reports.
void benchmark(Case& run) {
    int gpus = 0;
    CUDA_CHECK(cudaGetDeviceCount(&gpus));
    const int gpu = launch_gpus().at(0);
    const bool wanted = run.text("context") == "created";
    if (wanted) {
        CUDA_CHECK(cudaSetDevice(gpu));
    } else if (context_exists(gpu)) {
        CUDA_CHECK(cudaDeviceReset());
    }
    const std::chrono::duration<double> period(run.rules().seconds);
    std::this_thread::sleep_for(period);
    const RegionTimer timer;
    std::this_thread::sleep_for(period);
    const Region region = timer.finish();
    run.report("duration", {{region.end - region.begin}, region});
    run.verify("the state of the context", context_exists(gpu) != wanted, 0);
}
