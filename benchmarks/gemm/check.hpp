// Freivalds' check: C x must equal A (B x) for a random x. It covers every element of C in
// quadratic time, and is computed in fp64.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "shakedown/case.hpp"
#include "shakedown/random.hpp"

// Unit round-offs of the operands and the result, and of the sums.
struct Rounding {
    double storage, accumulation;
};

constexpr Rounding fp64_rounding{0x1p-53, 0x1p-53}, fp32_rounding{0x1p-24, 0x1p-24};

// `times(matrix, x)` multiplies one of the three matrices by a vector.
template <class Matrix, class Times>
void verify_product(shakedown::Case& run, const Matrix& a, const Matrix& b, const Matrix& c,
                    Times times, Rounding rounding) {
    const std::size_t n = run.integer("n");
    std::vector<double> x(n);
    for (std::size_t i = 0; i < n; ++i)
        x[i] = shakedown::random_signed(run.seed(2), i) < 0 ? -1 : 1;
    const std::vector<double> found = times(c, x), expected = times(a, times(b, x));

    double largest = 0;
    for (std::size_t i = 0; i < n; ++i) {
        largest = std::max(largest, shakedown::deviation(found[i], expected[i]));
    }
    // Elements uniform in [-1, 1) give the products a root mean square of n / 3.
    run.verify("C x = A (B x)", largest / (n / 3.0),
               8 * rounding.storage + 16 * rounding.accumulation * std::sqrt(n));
}
