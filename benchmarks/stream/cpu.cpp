#include <bit>
#include <cmath>

#include "kernels.hpp"
#include "shakedown/case.hpp"
#include "shakedown/host.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

using namespace shakedown;

namespace {

#if defined(__AVX512F__)
using Vector = __m512d;
void store_past_cache(double* to, Vector value) { _mm512_stream_pd(to, value); }
#elif defined(__AVX__)
using Vector = __m256d;
void store_past_cache(double* to, Vector value) { _mm256_stream_pd(to, value); }
#elif defined(__x86_64__)
using Vector = __m128d;
void store_past_cache(double* to, Vector value) { _mm_stream_pd(to, value); }
#endif

// In [-1, 1). Some cores take longer over random_signed()'s products than over the memory traffic.
double scrambled(std::uint64_t seed, std::uint64_t index) {
    const std::uint64_t bits = seed + index * 0x9e3779b97f4a7c15;
    return std::bit_cast<double>((bits ^ bits << 17) >> 12 | 0x4000000000000000) - 3;
}

using Inputs = InputsFrom<scrambled>;

struct Arrays {
    HostArray<double> a, b, c;
    std::size_t steps = 0;  // so far, by any kernel
};

template <class Kernel>
void with_plain_stores(double* __restrict a, const double* b, const double* c, std::size_t size) {
#pragma omp simd
    for (std::size_t i = 0; i < size; ++i) a[i] = Kernel::apply(b[i], c[i]);
}

#ifdef __x86_64__
// A plain store first reads its cache line from memory, which is traffic that STREAM does not
// count.
template <class Kernel>
void with_streaming_stores(double* a, const double* b, const double* c, std::size_t size) {
    constexpr std::size_t lanes = sizeof(Vector) / sizeof(double);
    const auto vector_at = [](const double* from) {
        return *reinterpret_cast<const Vector*>(from);
    };
    std::size_t i = 0;
#pragma GCC unroll 4
    for (const std::size_t whole = size - size % lanes; i < whole; i += lanes) {
        store_past_cache(a + i, Kernel::apply(vector_at(b + i), vector_at(c + i)));
    }
    _mm_sfence();
    with_plain_stores<Kernel>(a + i, b + i, c + i, size - i);
}
#endif

// A few threads take long over arrays that outsize the cache of all, so a step is one slice of each
// thread's share. The slices come in turn, which streams through memory just as whole passes do.
std::size_t slices_of(const Arrays& arrays) {
    constexpr std::size_t longest = 1 << 22;
    return (arrays.a.size() - 1) / (longest * omp_get_max_threads()) + 1;
}

// Calls body(first, size) on each thread, for the slice that this step works on.
void for_slice_of_step(const Arrays& arrays, std::size_t step, auto body) {
    const std::size_t slices = slices_of(arrays), slice = step % slices;
    for_each_share(arrays.a.size(), [&](std::size_t begin, std::size_t end) {
        const auto edge = [&](std::size_t index) {
            return index == slices ? end : begin + (end - begin) * index / slices / 512 * 512;
        };
        body(edge(slice), edge(slice + 1) - edge(slice));
    });
}

using Loop = void (*)(double*, const double*, const double*, std::size_t);

void run_next_slice(Arrays& arrays, Loop loop) {
    for_slice_of_step(arrays, arrays.steps++, [&](std::size_t first, std::size_t size) {
        loop(&arrays.a[first], &arrays.b[first], &arrays.c[first], size);
    });
}

// Which kind of store is faster depends on the processor and on the number of threads.
template <class Kernel>
Step with_faster_stores(Case& run, Arrays& arrays) {
    std::vector<Step> ways{[&] { run_next_slice(arrays, with_plain_stores<Kernel>); }};
#ifdef __x86_64__
    ways.push_back([&] { run_next_slice(arrays, with_streaming_stores<Kernel>); });
#endif
    WallClock clock;
    const std::size_t way = fastest(clock, ways);
    run.note(std::string(Kernel::name) + "_stores", way == 0 ? "plain" : "streaming");
    return ways[way];
}

void poison(const HostArray<double>& array) {
    fill_host(array.data(), array.size(), [](std::size_t) { return NAN; });
}

// In all that was written from `first_step` on. No two kernels give the same values, so what the
// last one left in `a` cannot pass for this one's.
template <class Kernel>
double largest_error(const Arrays& arrays, Inputs inputs, std::size_t first_step) {
    const auto error_at = [inputs, a = arrays.a.data()](std::size_t i) {
        return deviation(a[i], Kernel::apply(inputs.b(i), inputs.c(i)));
    };
    // After a whole pass, this also shows that the slices leave nothing out.
    if (arrays.steps - first_step >= slices_of(arrays)) {
        return largest_on_host(arrays.a.size(), error_at);
    }
    std::vector<double> of_threads(omp_get_max_threads());
    for (std::size_t step = first_step; step < arrays.steps; ++step) {
        for_slice_of_step(arrays, step, [&, error_at](std::size_t first, std::size_t size) {
            double largest = of_threads[omp_get_thread_num()];
#pragma omp simd reduction(max : largest)
            for (std::size_t i = 0; i < size; ++i) largest = std::max(largest, error_at(first + i));
            of_threads[omp_get_thread_num()] = largest;
        });
    }
    return std::ranges::max(of_threads);
}

template <class Kernel>
void measure(Case& run, const Arrays& arrays, Inputs inputs, const Step& step) {
    const std::size_t first_step = arrays.steps;
    WallClock clock;
    const double bytes = 8.0 * Kernel::words * arrays.a.size() / slices_of(arrays);
    run.report_giga_rate(Kernel::name, bytes, run.time(clock, step));
    run.verify(Kernel::name, largest_error<Kernel>(arrays, inputs, first_step), tolerance);
}

template <class... Kernels>
void measure_each(Case& run, Arrays& arrays, Inputs inputs) {
    const Step steps[] = {with_faster_stores<Kernels>(run, arrays)...};
    poison(arrays.a);
    const Step* step = steps;
    (measure<Kernels>(run, arrays, inputs, *step++), ...);
}

}  // namespace

void benchmark(Case& run) {
    const std::size_t n = run.integer("n");
    const Inputs inputs{run.seed(0), run.seed(1)};
    Arrays arrays{HostArray<double>(n), HostArray<double>(n), HostArray<double>(n)};
    poison(arrays.a);
    fill_host(arrays.b.data(), n, [=](std::size_t i) { return inputs.b(i); });
    fill_host(arrays.c.data(), n, [=](std::size_t i) { return inputs.c(i); });
    measure_each<Copy, Scale, Add, Triad>(run, arrays, inputs);
}
