#include "placement.hpp"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <set>

#include "device.hpp"
#include "process.hpp"
#include "shakedown/host.hpp"

namespace shakedown {

const std::vector<int>& launch_cpus() {
    static const std::vector<int> cpus = cpus_of_thread();
    return cpus;
}

// Not through OMP_PROC_BIND: that pins the main thread before a BLAS library starts its own
// threads, which then inherit the one core.
void pin_threads() {
    const std::vector<int>& cpus = launch_cpus();
    omp_set_dynamic(0);
    if (!device::pins_each_thread()) return;
#pragma omp parallel
    {
        CpuMask mask;
        CPU_SET_S(cpus[omp_get_thread_num() % cpus.size()], sizeof mask, mask.sets);
        sched_setaffinity(0, sizeof mask, mask.sets);
    }
}

Placement observed_placement() {
    Placement placement;
#pragma omp parallel
#pragma omp critical
    {
        for (const int cpu : cpus_of_thread()) placement.cpus.insert(cpu);
        unsigned node = 0;
        syscall(SYS_getcpu, nullptr, &node, nullptr);
        placement.numa.insert(node);
        ++placement.threads;
    }
    char host[256] = {};
    gethostname(host, sizeof host - 1);
    placement.host = host;
    placement.libraries = loaded_libraries();
    return placement;
}

}  // namespace shakedown
