// Preloaded into an MPI program, this times its MPI calls and counts its message sizes.
// At MPI_Finalize, rank 0 prints a line `SHAKEDOWN profile {...}` for each rank.
// MPI_Pcontrol(0) pauses the profile and MPI_Pcontrol(1) resumes it.
//   mpicxx -std=c++20 -O2 -shared -fPIC mpi_profile.cpp -o libmpi_profile.so
#include <dlfcn.h>
#include <mpi.h>

#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstdio>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace {

using Count = std::atomic<std::int64_t>;

struct Tally {
    Count calls, nanoseconds;
    std::array<Count, 65> messages;  // [i]: sizes above 2^(i-2) and up to 2^(i-1); [0]: empty
};

std::map<std::string, Tally> tallies;
std::mutex tallies_mutex;
std::atomic<bool> counting = false;
std::int64_t counted_nanoseconds = 0;
thread_local bool inside_mpi = false;

std::int64_t now() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

void set_counting(bool on) {
    if (counting.exchange(on) != on) counted_nanoseconds += on ? -now() : now();
}

Tally& tally_of(const char* call) {
    const std::scoped_lock lock(tallies_mutex);
    return tallies[call];
}

template <class Function>
Function* next(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

constexpr std::int64_t no_message = -1;

std::int64_t bytes(std::int64_t count, MPI_Datatype type) {
    int size = 0;
    if (count > 0 && type != MPI_DATATYPE_NULL) PMPI_Type_size(type, &size);
    return count * size;
}

// With MPI_IN_PLACE the send arguments mean nothing, and must not be looked at.
std::int64_t sent(const void* from, int count, MPI_Datatype type, int in_place_count,
                  MPI_Datatype in_place_type) {
    return from == MPI_IN_PLACE ? bytes(in_place_count, in_place_type) : bytes(count, type);
}

template <class Call, class Size>
int timed(Tally& tally, Call call, Size size) {
    // A library may build one MPI call from others.
    if (inside_mpi || !counting.load(std::memory_order_relaxed)) return call();
    inside_mpi = true;
    const std::int64_t started = now();
    const int status = call();
    tally.nanoseconds.fetch_add(now() - started, std::memory_order_relaxed);
    tally.calls.fetch_add(1, std::memory_order_relaxed);
    if (const std::int64_t length = status == MPI_SUCCESS ? size() : no_message; length >= 0) {
        const int bucket = length == 0 ? 0 : 1 + std::bit_width(std::uint64_t(length - 1));
        tally.messages[bucket].fetch_add(1, std::memory_order_relaxed);
    }
    inside_mpi = false;
    return status;
}

std::string this_ranks_line(int rank) {
    std::string calls;
    for (const auto& [name, tally] : tallies) {
        if (tally.calls == 0) continue;
        std::string sizes;
        for (std::size_t bucket = 0; bucket < tally.messages.size(); ++bucket) {
            if (tally.messages[bucket] == 0) continue;
            sizes += (sizes.empty() ? "\"" : ",\"") +
                     std::to_string(bucket ? 1ul << (bucket - 1) : 0) +
                     "\":" + std::to_string(tally.messages[bucket]);
        }
        calls += (calls.empty() ? "\"" : ",\"") + name +
                 "\":{\"calls\":" + std::to_string(tally.calls) +
                 ",\"nanoseconds\":" + std::to_string(tally.nanoseconds) + ",\"messages\":{" +
                 sizes + "}}";
    }
    return "{\"rank\":" + std::to_string(rank) +
           ",\"nanoseconds\":" + std::to_string(counted_nanoseconds) + ",\"calls\":{" + calls +
           "}}";
}

// Through rank 0, because a launcher mixes the long lines of several ranks.
void print_profiles() {
    int rank = 0, ranks = 0;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &ranks);
    std::string line = this_ranks_line(rank);
    int longest = line.size() + 1;
    PMPI_Allreduce(MPI_IN_PLACE, &longest, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    line.resize(longest);
    std::vector<char> lines(rank == 0 ? std::size_t(ranks) * longest : 0);
    PMPI_Gather(line.data(), longest, MPI_CHAR, lines.data(), longest, MPI_CHAR, 0, MPI_COMM_WORLD);
    for (std::size_t start = 0; start < lines.size(); start += longest) {
        std::printf("SHAKEDOWN profile %s\n", &lines[start]);
    }
    std::fflush(stdout);
}

}  // namespace

// Both names are taken over, because Open MPI's Fortran bindings call the PMPI one directly.
#define WRAP(name, parameters, ...)                                   \
    extern "C" int PMPI_##name parameters {                           \
        static const auto real = next<int parameters>("PMPI_" #name); \
        __VA_ARGS__                                                   \
    }                                                                 \
    extern "C" int MPI_##name parameters __attribute__((alias("PMPI_" #name)));

#define PROFILE(name, parameters, arguments, size)                       \
    WRAP(name, parameters, static Tally& tally = tally_of("MPI_" #name); \
         return timed(tally, [&] { return real arguments; }, [&] { return size; });)

WRAP(Init, (int* argc, char*** argv), const int status = real(argc, argv); set_counting(true);
     return status;)
WRAP(Init_thread, (int* argc, char*** argv, int wanted, int* given),
     const int status = real(argc, argv, wanted, given);
     set_counting(true); return status;)
WRAP(Finalize, (), set_counting(false); print_profiles(); return real();)

extern "C" int MPI_Pcontrol(const int level, ...) {
    set_counting(level != 0);
    return MPI_SUCCESS;
}

#include "profiled_calls.inc"
