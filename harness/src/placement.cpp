#include "placement.hpp"

#include <link.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <set>

#include "device.hpp"
#include "shakedown/host.hpp"

namespace shakedown {
namespace {

// Larger than cpu_set_t alone, which stops at 1024 CPUs.
struct CpuMask {
    static constexpr int capacity = 8 * CPU_SETSIZE;
    cpu_set_t sets[8] = {};
};

std::vector<int> this_threads_cpus() {
    CpuMask mask;
    sched_getaffinity(0, sizeof mask, mask.sets);
    std::vector<int> cpus;
    for (int cpu = 0; cpu < CpuMask::capacity; ++cpu) {
        if (CPU_ISSET_S(cpu, sizeof mask, mask.sets)) cpus.push_back(cpu);
    }
    return cpus;
}

std::set<std::string> loaded_libraries() {
    std::set<std::string> paths;
    dl_iterate_phdr(
        [](dl_phdr_info* library, std::size_t, void* found) {
            if (char* path = realpath(library->dlpi_name, nullptr)) {
                static_cast<std::set<std::string>*>(found)->insert(path);
                std::free(path);
            }
            return 0;
        },
        &paths);
    return paths;
}

}  // namespace

const std::vector<int>& launch_cpus() {
    static const std::vector<int> cpus = this_threads_cpus();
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
        for (const int cpu : this_threads_cpus()) placement.cpus.insert(cpu);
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
