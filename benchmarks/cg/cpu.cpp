#include "host_backend.hpp"
#include "rating.hpp"

void benchmark(shakedown::Case& run) {
    cg::HostBackend backend;
    cg::measure(run, backend);
}
