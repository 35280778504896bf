#include "cloud.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

using namespace shakedown;

namespace {

// For each instruction set: the widest vectors, and mass / sqrt(r2)^3 from its quickest first
// guess.
#if defined(__AVX512F__)
using Floats = __m512;
using Doubles = __m512d;
Floats pull(float mass, Floats r2) { return ::pull<2>(mass, r2, _mm512_maskz_rsqrt14_ps(-1, r2)); }
Doubles pull(double mass, Doubles r2) {
    return ::pull<4>(mass, r2, _mm512_maskz_rsqrt14_pd(-1, r2));
}
#elif defined(__AVX__)
using Floats = __m256;
using Doubles = __m256d;
Floats pull(float mass, Floats r2) { return ::pull<2>(mass, r2, _mm256_rsqrt_ps(r2)); }
Doubles pull(double mass, Doubles r2) {
    return ::pull<5>(mass, r2, _mm256_cvtps_pd(_mm_rsqrt_ps(_mm256_cvtpd_ps(r2))));
}
#else
using Floats [[gnu::vector_size(16)]] = float;
using Doubles [[gnu::vector_size(16)]] = double;
template <class T, class Vector>
Vector pull(T mass, Vector r2) {
    Vector root;
    for (std::size_t lane = 0; lane < sizeof(Vector) / sizeof(T); ++lane)
        root[lane] = std::sqrt(r2[lane]);
    return mass / (r2 * root);
}
#endif

// The accelerations of one vector's worth of bodies, from `first` on.
template <class Vector, class T>
void attract(const std::vector<Body<T>>& bodies, std::size_t first, std::vector<Body<T>>& found) {
    constexpr std::size_t lanes = sizeof(Vector) / sizeof(T);
    Vector x{}, y{}, z{}, ax{}, ay{}, az{};
    const std::size_t count = std::min(lanes, bodies.size() - first);
    for (std::size_t lane = 0; lane < count; ++lane) {
        x[lane] = bodies[first + lane].x, y[lane] = bodies[first + lane].y,
        z[lane] = bodies[first + lane].z;
    }
#pragma GCC unroll 2
    for (const Body<T>& other : bodies) {
        const Vector dx = other.x - x, dy = other.y - y, dz = other.z - z;
        const Vector strength =
            pull(other.mass, dx * dx + (dy * dy + (dz * dz + T(softening_squared))));
        ax += strength * dx, ay += strength * dy, az += strength * dz;
    }
    for (std::size_t lane = 0; lane < count; ++lane)
        found[first + lane] = {ax[lane], ay[lane], az[lane], 0};
}

template <class Vector, class T>
void measure(Case& run) {
    constexpr std::size_t lanes = sizeof(Vector) / sizeof(T);
    std::vector<Body<T>> positions = random_cloud<T>(run);
    const std::size_t n = positions.size();
    std::vector<Body<T>> next(n), velocities(n), accelerations(n);
    WallClock clock;
    report<T>(run, run.time(clock, [&] {
#pragma omp parallel for schedule(static)
        for (std::size_t first = 0; first < n; first += lanes) {
            attract<Vector>(positions, first, accelerations);
            for (std::size_t i = first; i < std::min(n, first + lanes); ++i) {
                next[i] = moved(positions[i], velocities[i], accelerations[i]);
            }
        }
        positions.swap(next);
    }));
    verify_step(run, next, accelerations, velocities, positions);
}

}  // namespace

void benchmark(Case& run) {
    run.text("precision") == "fp64" ? measure<Doubles, double>(run) : measure<Floats, float>(run);
}
