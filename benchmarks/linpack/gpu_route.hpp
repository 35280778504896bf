// Chooses what carries the solver's data between GPUs.
#pragma once

#include <array>
#include <cstdlib>
#include <set>

#include "backend.hpp"
#include "shakedown/case.hpp"
#include "shakedown/mpi.hpp"
#include "shakedown/world.hpp"

using GpuId = std::array<char, 16>;

// NCCL refuses two ranks on one GPU, unless it takes them to be on different hosts.
struct Sharing {
    explicit Sharing(const GpuId& gpu) {
        struct Seen {
            GpuId gpu;
            std::size_t host;
        };
        const char* host = std::getenv("NCCL_HOSTID");
        const Seen own{gpu, std::hash<std::string>()(host ? host : "")};
        std::vector<Seen> all(shakedown::world::size());
        MPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, MPI_COMM_WORLD);
        std::set<GpuId> gpus;
        std::set<std::pair<GpuId, std::size_t>> for_nccl;
        for (const Seen& seen : all) {
            gpus.insert(seen.gpu);
            for_nccl.emplace(seen.gpu, seen.host);
        }
        is_shared = gpus.size() < all.size();
        nccl_refuses = for_nccl.size() < all.size();
    }

    bool is_shared, nccl_refuses;
};

// For several ranks. NCCL, unless they share a GPU, or the case or its variant asks for MPI.
inline Route choose_gpu_route(shakedown::Case& run, bool has_nccl, const GpuId& gpu) {
    using namespace shakedown;
    const Sharing sharing(gpu);
    const GpuRoute asked = requested_gpu_route();
    if (run.has("carrier") && run.text("carrier") == "nccl") {
        if (!has_nccl) {
            throw Unsupported(
                "NCCL was not found when this was built; NCCL_HOME can name its folder");
        }
        if (asked == GpuRoute::staged) throw Unsupported("NCCL contradicts a host-staged variant");
        if (sharing.nccl_refuses) {
            throw Unsupported("NCCL refuses ranks that share a GPU, unless NCCL_HOSTID differs");
        }
        return Route::queued;
    }
    const bool asks_for_messages =
        run.has("carrier") || asked != GpuRoute::either || std::getenv("SHAKEDOWN_KEEP_TO_MPI");
    if (has_nccl && !asks_for_messages && !sharing.is_shared) return Route::queued;
    const bool direct = sends_from_gpu(asked);
    run.note("gpu_route", direct ? "direct" : "staged");
    return direct ? Route::direct : Route::staged;
}
