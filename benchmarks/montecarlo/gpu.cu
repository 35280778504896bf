#include <cub/block/block_reduce.cuh>
#include <deque>
#include <numbers>

#include "black_scholes.hpp"
#include "shakedown/gpu.hpp"

using namespace shakedown;

constexpr int block_threads = 256;

// The final price is 2^(centre + width * z) for a standard normal z.
template <class T>
struct Terms {
    T centre, width, strike;
};

// xoshiro128+, whose period of 2^128 keeps the threads' randomly seeded streams apart.
class Generator {
public:
    __device__ Generator(std::uint64_t seed, std::uint64_t stream) {
        const std::uint64_t low = random_bits(seed, 2 * stream),
                            high = random_bits(seed, 2 * stream + 1);
        a_ = low, b_ = low >> 32, c_ = high, d_ = high >> 32;
    }

    // Two independent standard normals, by Box and Muller's transform.
    __device__ float2 normals() {
        const float uniform = (next() + 0.5f) * 0x1p-32f;
        // The top 23 bits as a number in [1, 2), which spares the busy conversion unit.
        const float turn = __uint_as_float(next() >> 9 | 0x3f800000) - 1.5f;
        float logarithm, radius, sine, cosine;
        asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(logarithm) : "f"(uniform));
        asm("sqrt.approx.ftz.f32 %0, %1;"
            : "=f"(radius)
            : "f"(fabsf(logarithm) * (2 * std::numbers::ln2_v<float>)));
        __sincosf(turn * (2 * std::numbers::pi_v<float>), &sine, &cosine);
        return {radius * sine, radius * cosine};
    }

private:
    __device__ unsigned next() {
        const unsigned result = a_ + d_, shifted = b_ << 9;
        c_ ^= a_, d_ ^= b_, b_ ^= c_, a_ ^= d_, c_ ^= shifted;
        d_ = __funnelshift_l(d_, d_, 11);
        return result;
    }

    unsigned a_, b_, c_, d_;
};

__device__ inline double power_of_two(double exponent) { return exp2(exponent); }

__device__ inline float power_of_two(float exponent) {
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(exponent));
    return power;
}

// One block an option.
template <class T>
__global__ void __launch_bounds__(block_threads)
    price(const Terms<T>* options, int paths, std::uint64_t seed, Estimate* estimates) {
    const Terms<T> option = options[blockIdx.x];
    Generator generator(seed, std::uint64_t{blockIdx.x} * block_threads + threadIdx.x);
    T sum = 0, squares = 0;
    const auto follow = [&](T normal) {
        const T payoff =
            max(power_of_two(option.centre + option.width * normal) - option.strike, T(0));
        sum += payoff;
        squares += payoff * payoff;
    };
#pragma unroll 4
    for (int pairs = paths / (2 * block_threads); pairs > 0; --pairs) {
        const float2 normals = generator.normals();
        follow(normals.x);
        follow(normals.y);
    }

    using Reduce = cub::BlockReduce<double, block_threads>;
    __shared__ typename Reduce::TempStorage scratch[2];
    const Estimate estimate{Reduce(scratch[0]).Sum(double(sum)) / paths,
                            Reduce(scratch[1]).Sum(double(squares)) / paths};
    if (threadIdx.x == 0) estimates[blockIdx.x] = estimate;
}

// One GPU's options.
template <class T>
struct Book {
    Stream stream;
    std::size_t count;
    DeviceArray<Terms<T>> terms{count};
    DeviceArray<Estimate> estimates{count};
    PinnedArray<Terms<T>> host_terms{count};
    PinnedArray<Estimate> host_estimates{count};

    Book(int gpu, const Option* options, std::size_t count) : stream(gpu), count(count) {
        estimates.poison();
        std::transform(options, options + count, host_terms.data(), [](const Option& option) {
            using std::numbers::log2e;
            return Terms<T>{T(std::log2(option.spot) + log2e * option.drift()),
                            T(log2e * option.spread()), T(option.strike)};
        });
    }

    void start_pricing(int paths, std::uint64_t seed) const {
        stream.select();
        CUDA_CHECK(cudaMemcpyAsync(terms.data(), host_terms.data(), count * sizeof(Terms<T>),
                                   cudaMemcpyHostToDevice, stream));
        price<<<count, block_threads, 0, stream>>>(terms.data(), paths, seed, estimates.data());
        CUDA_CHECK(cudaMemcpyAsync(host_estimates.data(), estimates.data(),
                                   count * sizeof(Estimate), cudaMemcpyDeviceToHost, stream));
    }
};

template <class T>
void measure(Case& run) {
    const std::size_t each = run.integer("options");
    std::vector<Option> options(each * launch_gpus().size());
    for (std::size_t i = 0; i < options.size(); ++i) options[i] = random_option(run.seed(0), i);
    std::deque<Book<T>> books;
    for (const int gpu : launch_gpus())
        books.emplace_back(gpu, &options[each * books.size()], each);

    const int paths = run.integer("paths");
    std::uint64_t pricings = 0;
    SynchronizedClock clock;
    const Timings timings = run.time(clock, [&] {
        for (const Book<T>& book : books) book.start_pricing(paths, run.seed(++pricings));
    });
    run.report_rate("rate", options.size(), timings);

    std::vector<Estimate> estimates;
    for (const Book<T>& book : books) {
        estimates.insert(estimates.end(), book.host_estimates.data(),
                         book.host_estimates.data() + each);
    }
    verify_prices(run, options, estimates);
}

void benchmark(Case& run) {
    run.text("precision") == "fp64" ? measure<double>(run) : measure<float>(run);
}
