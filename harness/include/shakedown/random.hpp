// Random numbers as a function of seed and index, so a check can recompute any input anywhere.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define SHAKEDOWN_ANYWHERE __host__ __device__
#else
#define SHAKEDOWN_ANYWHERE
#endif

namespace shakedown {

// SplitMix64.
SHAKEDOWN_ANYWHERE inline std::uint64_t random_bits(std::uint64_t seed, std::uint64_t index) {
    std::uint64_t bits = seed + (index + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

// Uniform in [-1, 1).
SHAKEDOWN_ANYWHERE inline double random_signed(std::uint64_t seed, std::uint64_t index) {
    return static_cast<double>(static_cast<std::int64_t>(random_bits(seed, index)) >> 11) * 0x1p-52;
}

// The size of an error, with NaN as infinite so that it survives taking a maximum.
SHAKEDOWN_ANYWHERE inline double deviation(double found, double expected) {
    const double difference = found > expected ? found - expected : expected - found;
    return difference == difference ? difference : __builtin_huge_val();
}

}  // namespace shakedown
