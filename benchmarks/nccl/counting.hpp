// What a collective moves, counted as nccl-tests counts it.
#pragma once

#include <cstddef>
#include <map>
#include <string>

enum class Operation { all_reduce, all_gather, reduce_scatter, broadcast, alltoall, sendrecv };

inline const std::map<std::string, Operation> operations = {
    {"all_reduce", Operation::all_reduce},
    {"all_gather", Operation::all_gather},
    {"reduce_scatter", Operation::reduce_scatter},
    {"broadcast", Operation::broadcast},
    {"alltoall", Operation::alltoall},
    {"sendrecv", Operation::sendrecv}};

// In floats.
struct Counts {
    Operation operation;
    int ranks;
    std::size_t chunk, total;

    std::size_t sent() const { return operation == Operation::all_gather ? chunk : total; }
    std::size_t received() const { return operation == Operation::reduce_scatter ? chunk : total; }

    // From algorithm bandwidth to the bandwidth that each link must give.
    double bus_factor() const {
        if (operation == Operation::broadcast || operation == Operation::sendrecv) return 1;
        return (operation == Operation::all_reduce ? 2.0 : 1.0) * (ranks - 1) / ranks;
    }
};

inline Counts counts_of(Operation operation, std::size_t bytes, int ranks) {
    // Each rank's chunk starts on 16 bytes, without which NCCL takes a slower path.
    constexpr std::size_t aligned = 16 / sizeof(float);
    const std::size_t floats = bytes / sizeof(float), chunk = floats / ranks / aligned * aligned;
    const bool in_chunks = operation == Operation::all_gather || operation == Operation::alltoall ||
                           operation == Operation::reduce_scatter;
    return {operation, ranks, chunk, in_chunks ? chunk * ranks : floats};
}
