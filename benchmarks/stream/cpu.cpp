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

struct Arrays {
    HostArray<double> a, b, c;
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

template <class Loop>
Step on_all_threads(const Arrays& arrays, Loop loop) {
    return [&arrays, loop] {
        for_each_share(arrays.a.size(), [&](std::size_t begin, std::size_t end) {
            loop(&arrays.a[begin], &arrays.b[begin], &arrays.c[begin], end - begin);
        });
    };
}

template <class Kernel>
void measure(Case& run, const Arrays& arrays, Inputs inputs) {
    const std::size_t n = arrays.a.size();
    // Which kind of store is faster depends on the processor and on the number of threads.
    std::vector<Step> ways{on_all_threads(arrays, with_plain_stores<Kernel>)};
#ifdef __x86_64__
    ways.push_back(on_all_threads(arrays, with_streaming_stores<Kernel>));
#endif
    WallClock clock;
    const std::size_t way = fastest(clock, ways);
    run.note(std::string(Kernel::name) + "_stores", way == 0 ? "plain" : "streaming");

    fill_host(arrays.a.data(), n, [](std::size_t) { return NAN; });
    run.report_giga_rate(Kernel::name, 8.0 * Kernel::words * n, run.time(clock, ways[way]));
    const auto error_at = [&](std::size_t i) {
        return deviation(arrays.a[i], Kernel::apply(inputs.b(i), inputs.c(i)));
    };
    run.verify(Kernel::name, largest_on_host(n, error_at), tolerance);
}

}  // namespace

void benchmark(Case& run) {
    const std::size_t n = run.integer("n");
    const Inputs inputs{run.seed(0), run.seed(1)};
    const Arrays arrays{HostArray<double>(n), HostArray<double>(n), HostArray<double>(n)};
    fill_host(arrays.a.data(), n, [](std::size_t) { return NAN; });
    fill_host(arrays.b.data(), n, [=](std::size_t i) { return inputs.b(i); });
    fill_host(arrays.c.data(), n, [=](std::size_t i) { return inputs.c(i); });

    measure<Copy>(run, arrays, inputs);
    measure<Scale>(run, arrays, inputs);
    measure<Add>(run, arrays, inputs);
    measure<Triad>(run, arrays, inputs);
}
