// The system A x = b, and how it is dealt out to the ranks. Any rank can recompute any element.
#pragma once

#include <cmath>
#include <cstdint>

#include "shakedown/random.hpp"

// One row's part in the residual test.
struct RowSums {
    double residual;   // |A x - b|
    double magnitude;  // the sum of |A|
};

struct System {
    int n;
    std::uint64_t seed;

    // Uniform in [-0.5, 0.5), as in HPL. Column n is b, and those beyond it are padding.
    SHAKEDOWN_ANYWHERE double at(int row, int column) const {
        const std::uint64_t index = std::uint64_t(row) * (n + 1) + column;
        return column > n ? 0 : shakedown::random_signed(seed, index) / 2;
    }

    SHAKEDOWN_ANYWHERE RowSums sums(int row, const double* x) const {
        double product = 0, magnitude = 0;
        for (int column = 0; column < n; ++column) {
            const double element = at(row, column);
            product += element * x[column];
            magnitude += fabs(element);
        }
        return {shakedown::deviation(product, at(row, n)), magnitude};
    }

    double operations() const { return 2.0 / 3 * n * n * n + 1.5 * n * n; }
};

// Rows or columns, dealt in blocks of `nb` to `parts` ranks in turn, as the rank `part` sees them.
struct Axis {
    int nb, parts, part;

    Axis seen_by(int other) const { return {nb, parts, other}; }
    int owner(int global) const { return global / nb % parts; }
    bool owns(int global) const { return owner(global) == part; }

    // How many of this rank's come before `global`, which is the local index of one that it owns.
    int before(int global) const {
        const int block = global / nb;
        return (block + parts - 1 - part) / parts * nb + (owns(global) ? global % nb : 0);
    }

    SHAKEDOWN_ANYWHERE int global(int local) const {
        return (local / nb * parts + part) * nb + local % nb;
    }
};

// One rank's elements, stored in lines that are either its rows or its columns.
struct Share {
    System system;
    Axis rows, columns;
    bool lines_are_rows;

    struct Element {
        int row, column;
    };
    SHAKEDOWN_ANYWHERE Element global(int line, int position) const {
        return lines_are_rows ? Element{rows.global(line), columns.global(position)}
                              : Element{rows.global(position), columns.global(line)};
    }
};
