#include "shakedown/case.hpp"
#include "shakedown/gpu_loops.cuh"
#include "shakedown/kernel_copy.cuh"
#include "shakedown/peer_access.hpp"
#include "shakedown/random.hpp"

using namespace shakedown;

constexpr int queued_copies = 64;

// Holds a stream up while the host queues copies, so that the host's pace is not what is timed.
__global__ void hold_stream(long long cycles) {
    for (const long long start = clock64(); clock64() - start < cycles;) {
    }
}

// One GPU of the pair.
struct End {
    Stream stream;
    std::uint64_t seed;
    DeviceArray<std::uint64_t> sent, received;
    bool by_kernel;
    KernelCopy kernel_copy;

    End(int gpu, std::uint64_t seed, std::size_t words, bool by_kernel)
        : stream(gpu), seed(seed), sent(words), received(words), by_kernel(by_kernel) {}

    void fill() {
        stream.select();
        for_each_on_gpu(sent.size(), [data = sent.data(), seed = seed] __device__(std::size_t i) {
            data[i] = random_bits(seed, i);
        });
        received.poison();
    }

    void send(const End& to, std::size_t words) const {
        stream.select();
        if (by_kernel) return kernel_copy(to.received.data(), sent.data(), 8 * words, stream);
        CUDA_CHECK(cudaMemcpyPeerAsync(to.received.data(), to.stream.gpu(), sent.data(),
                                       stream.gpu(), 8 * words, stream));
    }

    bool differs_from(const End& sender, std::size_t words) const {
        stream.select();
        return largest_on_gpu(
            words, [data = received.data(), seed = sender.seed] __device__(std::size_t i) {
                return data[i] != random_bits(seed, i);
            });
    }
};

// Waits for the two streams alone; the launch may have many more GPUs.
class PairClock : public WallClock {
public:
    PairClock(const End& one, const End& other) : one_(one), other_(other) {}
    double stop() override {
        one_.stream.wait();
        other_.stream.wait();
        return WallClock::stop();
    }

private:
    const End &one_, &other_;
};

void measure_latency(Case& run, const End& source, const End& destination) {
    source.stream.select();
    GpuClock copies(source.stream);
    SummingClock clock;
    // The hold is off the clock, and takes ten times as long as the copies.
    const TimingRules rules{run.rules().seconds / 10, run.rules().min_samples};
    const Step step = [&] {
        hold_stream<<<1, 1, 0, source.stream>>>(2'000'000);
        copies.start();
        for (int i = 0; i < queued_copies; ++i) source.send(destination, 1);
        clock.add(copies.stop());
    };
    run.report_microseconds("latency", queued_copies, sample(clock, step, rules));
    run.verify("latency's word", destination.differs_from(source, 1), 0);
}

void benchmark(Case& run) {
    const int from = launch_gpus().at(run.integer("src_position"));
    const int to = launch_gpus().at(run.integer("dst_position"));
    const bool direct = run.text("peer_access") == "on", both_ways = run.text("direction") == "bi";
    const bool capable = can_be_peers(from, to);
    if (from != to) run.note("peer_capable", capable ? "yes" : "no");
    if (direct && !capable && from != to) throw Unsupported("these two GPUs have no peer access");
    PeerAccess access;
    if (direct && capable && !access.connect(from, to)) {
        throw std::runtime_error("the driver allows these two GPUs no more peers");
    }

    const std::size_t words = (run.integer("bytes") + 7) / 8;
    const bool by_kernel = run.has("engine") && run.text("engine") == "sm";
    End source(from, run.seed(0), words, by_kernel), destination(to, run.seed(1), words, by_kernel);
    source.fill();
    destination.fill();
    if (!both_ways) measure_latency(run, source, destination);

    PairClock clock(source, destination);
    const Timings timings = run.time(clock, [&] {
        source.send(destination, words);
        if (both_ways) destination.send(source, words);
    });
    run.report_giga_rate("bandwidth", (both_ways ? 16.0 : 8.0) * words, timings);
    run.verify("copied words",
               destination.differs_from(source, words) ||
                   (both_ways && source.differs_from(destination, words)),
               0);
}
