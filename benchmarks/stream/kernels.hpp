// STREAM's four kernels: each writes a from b and c, and moves `words` doubles an element.
#pragma once

#include "shakedown/random.hpp"

constexpr double scalar = 0.4;
// Values stay below 2, and a fused multiply-add may differ from the check in the last place.
constexpr double tolerance = 1e-15;

struct Copy {
    static constexpr const char* name = "copy";
    static constexpr int words = 2;
    SHAKEDOWN_ANYWHERE static auto apply(auto b, auto) { return b; }
};

struct Scale {
    static constexpr const char* name = "scale";
    static constexpr int words = 2;
    SHAKEDOWN_ANYWHERE static auto apply(auto b, auto) { return scalar * b; }
};

struct Add {
    static constexpr const char* name = "add";
    static constexpr int words = 3;
    SHAKEDOWN_ANYWHERE static auto apply(auto b, auto c) { return b + c; }
};

struct Triad {
    static constexpr const char* name = "triad";
    static constexpr int words = 3;
    SHAKEDOWN_ANYWHERE static auto apply(auto b, auto c) { return b + scalar * c; }
};

// The inputs as functions of the index, so that a check does not trust what memory holds.
template <auto value>
struct InputsFrom {
    std::uint64_t b_seed, c_seed;

    SHAKEDOWN_ANYWHERE double b(std::size_t i) const { return value(b_seed, i); }
    SHAKEDOWN_ANYWHERE double c(std::size_t i) const { return value(c_seed, i); }
};
