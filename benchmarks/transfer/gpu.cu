#include <cstring>
#include <optional>

#include "shakedown/case.hpp"
#include "shakedown/gpu_loops.cuh"
#include "shakedown/host.hpp"
#include "shakedown/kernel_copy.cuh"
#include "shakedown/random.hpp"

using namespace shakedown;

using Byte = unsigned char;

SHAKEDOWN_ANYWHERE Byte pattern(std::uint64_t seed, std::size_t i) {
    return random_bits(seed, i / 8) >> (i % 8 * 8);
}

// Writes the pattern, eight bytes a call.
struct Filling {
    Byte* bytes;
    std::size_t size;
    std::uint64_t seed;
    Byte flip;

    SHAKEDOWN_ANYWHERE void operator()(std::size_t word) const {
        if (8 * word + 8 <= size) {
            reinterpret_cast<std::uint64_t*>(bytes)[word] =
                random_bits(seed, word) ^ (flip * 0x0101010101010101u);
            return;
        }
        for (std::size_t i = 8 * word; i < size; ++i) bytes[i] = pattern(seed, i) ^ flip;
    }
};

// One end of a copy, in any of the three kinds of memory.
class Buffer {
public:
    Buffer(const std::string& memory, std::size_t size) : size_(size) {
        if (memory == "device") {
            data_ = device_.emplace(size).data();
        } else if (memory == "pinned") {
            data_ = pinned_.emplace(size).data();
        } else {
            data_ = pageable_.emplace(size).data();
        }
    }

    Byte* data() const { return data_; }

    // With `flip` set, every byte differs from the pattern.
    void fill(std::uint64_t seed, Byte flip) {
        const Filling filling{data_, size_, seed, flip};
        const std::size_t words = (size_ + 7) / 8;
        if (pageable_) {
            for_each_share(words, [=](std::size_t begin, std::size_t end) {
                for (std::size_t word = begin; word < end; ++word) filling(word);
            });
            return;
        }
        // Pinned memory too: the GPU reads slowly, and unevenly, what a CPU's cache still holds.
        for_each_on_gpu(words, [=] __device__(std::size_t word) { filling(word); });
    }

    bool differs_from_pattern(std::uint64_t seed, std::size_t size) const {
        const Byte* bytes = data_;
        if (device_) {
            return largest_on_gpu(
                size, [=] __device__(std::size_t i) { return bytes[i] != pattern(seed, i); });
        }
        return largest_on_host((size + 7) / 8, [=](std::size_t word) {
            const std::uint64_t expected = random_bits(seed, word);
            return std::memcmp(bytes + 8 * word, &expected,
                               std::min<std::size_t>(8, size - 8 * word)) != 0;
        });
    }

private:
    std::optional<DeviceArray<Byte>> device_;
    std::optional<PinnedArray<Byte>> pinned_;
    std::optional<HostArray<Byte>> pageable_;
    Byte* data_;
    std::size_t size_;
};

void benchmark(Case& run) {
    const std::string& direction = run.text("direction");
    const bool on_device = direction == "d2d";
    const std::size_t bytes = run.integer("bytes");
    const bool by_kernel = run.has("engine") && run.text("engine") == "sm";
    // Copies within the GPU walk through a pool, or the L2 cache would serve the small ones.
    const std::size_t pool_bytes = on_device ? 4ul * gpu_attribute(cudaDevAttrL2CacheSize) : 0;
    const std::size_t slots = pool_bytes / bytes + 1;
    if (by_kernel && slots > 1 && bytes % 16) {
        throw Unsupported("within the device, a kernel copies multiples of 16 bytes");
    }

    Buffer source(direction == "h2d" ? run.text("memory") : "device", slots * bytes);
    Buffer destination(direction == "d2h" ? run.text("memory") : "device", slots * bytes);
    source.fill(run.seed(0), 0);
    destination.fill(run.seed(0), 0xff);

    const KernelCopy kernel_copy;
    std::size_t copies = 0;
    SynchronizedClock clock;  // pageable copies are staged by the host, which events would miss
    const Timings timings = run.time(clock, [&] {
        const std::size_t offset = copies++ % slots * bytes;
        Byte *to = destination.data() + offset, *from = source.data() + offset;
        if (by_kernel) return kernel_copy(to, from, bytes);
        CUDA_CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault));
    });
    run.report_giga_rate("bandwidth", (on_device ? 2.0 : 1.0) * bytes, timings);
    run.verify("copied bytes",
               destination.differs_from_pattern(run.seed(0), std::min(copies, slots) * bytes), 0);
}
