#include "counting.hpp"
#include "shakedown/case.hpp"
#include "shakedown/gpu_loops.cuh"
#include "shakedown/nccl.hpp"
#include "shakedown/random.hpp"
#include "shakedown/world.hpp"

using namespace shakedown;

struct Collective : Counts {
    int rank;
    std::uint64_t seed;

    // Small whole numbers, whose sum is exact in any order.
    __device__ float input(int of_rank, std::size_t i) const {
        return random_bits(random_bits(seed, of_rank), i) % 256;
    }

    __device__ float sum(std::size_t i) const {
        float all = 0;
        for (int other = 0; other < ranks; ++other) all += input(other, i);
        return all;
    }

    __device__ float expected(std::size_t i) const {
        switch (operation) {
            case Operation::all_reduce:
                return sum(i);
            case Operation::reduce_scatter:
                return sum(rank * chunk + i);
            case Operation::all_gather:
                return input(i / chunk, i % chunk);
            case Operation::alltoall:
                return input(i / chunk, rank * chunk + i % chunk);
            case Operation::sendrecv:
                return input((rank + ranks - 1) % ranks, i);
            default:
                return input(0, i);
        }
    }

    ncclResult_t start(const float* in, float* out, cudaStream_t stream) const {
        const ncclComm_t comm = communicator();
        switch (operation) {
            case Operation::all_reduce:
                return ncclAllReduce(in, out, total, ncclFloat, ncclSum, comm, stream);
            case Operation::all_gather:
                return ncclAllGather(in, out, chunk, ncclFloat, comm, stream);
            case Operation::reduce_scatter:
                return ncclReduceScatter(in, out, chunk, ncclFloat, ncclSum, comm, stream);
            case Operation::broadcast:
                return ncclBroadcast(in, out, total, ncclFloat, 0, comm, stream);
            default:
                break;
        }
        NCCL_CHECK(ncclGroupStart());
        if (operation == Operation::sendrecv) {
            NCCL_CHECK(ncclSend(in, total, ncclFloat, (rank + 1) % ranks, comm, stream));
            NCCL_CHECK(ncclRecv(out, total, ncclFloat, (rank + ranks - 1) % ranks, comm, stream));
        }
        for (int other = 0; operation == Operation::alltoall && other < ranks; ++other) {
            NCCL_CHECK(ncclSend(in + other * chunk, chunk, ncclFloat, other, comm, stream));
            NCCL_CHECK(ncclRecv(out + other * chunk, chunk, ncclFloat, other, comm, stream));
        }
        return ncclGroupEnd();
    }
};

void benchmark(Case& run) {
    const Operation operation = operations.at(run.text("operation"));
    const Collective collective{counts_of(operation, run.integer("bytes"), world::size()),
                                world::rank(), run.seed(0)};
    if (collective.total == 0)
        throw Unsupported("the message is too small to share among the ranks");

    DeviceArray<float> input(collective.sent()), output(collective.received());
    float *in = input.data(), *out = output.data();
    output.poison();
    for_each_on_gpu(input.size(), [=] __device__(std::size_t i) {
        in[i] = collective.input(collective.rank, i);
    });

    SynchronizedClock clock;
    const Timings timings =
        run.time(clock, [&] { NCCL_CHECK(collective.start(in, out, nullptr)); });
    const double bytes = collective.total * sizeof(float);
    run.report_microseconds("latency", 1, timings);
    run.report_giga_rate("algbw", bytes, timings);
    run.report_giga_rate("busbw", bytes * collective.bus_factor(), timings);

    const auto error_at = [=] __device__(std::size_t i) {
        return deviation(out[i], collective.expected(i));
    };
    run.verify("received values", largest_on_gpu(output.size(), error_at), 0);
    record_transport();
}
