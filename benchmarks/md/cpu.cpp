#include "host_backend.hpp"
#include "measure.hpp"

void benchmark(shakedown::Case& run) {
    if (run.has("halo") && run.text("halo") == "nccl") {
        throw shakedown::Unsupported("NCCL carries halos between GPUs");
    }
    md::HostBackend backend;
    shakedown::WallClock clock;
    md::measure(run, backend, md::Route{}, clock);
}
