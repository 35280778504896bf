// What the kernel and the loader say about this process.
#pragma once

#include <link.h>
#include <sched.h>

#include <cstdlib>
#include <set>
#include <string>
#include <vector>

namespace shakedown {

// Larger than cpu_set_t alone, which stops at 1024 CPUs.
struct CpuMask {
    static constexpr int capacity = 8 * CPU_SETSIZE;
    cpu_set_t sets[8] = {};
};

// 0 is the calling thread.
inline std::vector<int> cpus_of_thread(pid_t thread = 0) {
    CpuMask mask;
    sched_getaffinity(thread, sizeof mask, mask.sets);
    std::vector<int> cpus;
    for (int cpu = 0; cpu < CpuMask::capacity; ++cpu) {
        if (CPU_ISSET_S(cpu, sizeof mask, mask.sets)) cpus.push_back(cpu);
    }
    return cpus;
}

inline std::set<std::string> loaded_libraries() {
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

}  // namespace shakedown
