// The block of columns that one step eliminates, and the ways to factor it.
#pragma once

#include <functional>
#include <map>
#include <numeric>

#include "messenger.hpp"
#include "shakedown/case.hpp"

// A rank holds it by columns: the square on the diagonal, then its own rows below that square.
struct Panel {
    Panel(Backend& backend, const Grid& grid, int n)
        : buffer(backend, largest_size(grid, n), shakedown::world::size() > 1) {}

    static std::size_t largest_size(const Grid& grid, int n) {
        return std::size_t(grid.nb()) * stride_for(grid.nb() + grid.rows.seen_by(0).before(n));
    }

    int end() const { return first + width; }
    Block square() const { return values.slice(0, width); }
    Block below() const { return values.slice(width, values.length - width); }

    // The shape that it has on the rank that sees these `rows`.
    Block shaped_for(const Axis& rows, int n, double* data) const {
        const int length = width + rows.before(n) - rows.before(end());
        return {data, width, length, stride_for(length)};
    }

    int global_row(const Axis& rows, int position) const {
        return position < width ? first + position
                                : rows.global(rows.before(end()) + position - width);
    }

    MessageBuffer buffer;
    int first = 0, width = 0;
    Block values{};
    std::vector<int> pivots;  // global rows
};

// What the swaps of the rows from `first` on come to: which row ends up at each place in the
// square, and at each place below it that changes. The latter are all rows of the square.
struct Moves {
    Moves(const std::vector<int>& pivots, int first) : square(pivots.size()) {
        std::iota(square.begin(), square.end(), first);
        for (std::size_t i = 0; i < pivots.size(); ++i) {
            const int pivot = pivots[i];
            std::swap(square[i], pivot < first + std::ssize(pivots)
                                     ? square[pivot - first]
                                     : below.try_emplace(pivot, pivot).first->second);
        }
    }

    std::vector<int> square;
    std::map<int, int> below;
};

// Factors a panel that is spread over several ranks of a grid column, which all call it. Only the
// owner of the square has it beforehand; all have it, and the pivots, afterwards. `rows` is the
// rank's part of the panel in the matrix, by rows, and may be changed.
using SpreadFactoring = std::function<void(Messenger&, Panel&, Block rows)>;

// For CPUs: the ranks agree on each pivot, and each eliminates in its own rows.
SpreadFactoring factoring_in_place(const Grid& grid);

// For GPUs, where a message for each pivot would cost too much: the ranks agree on all at once.
// Each round takes a factoring, which is slower than its messages, so the groups are large.
SpreadFactoring factoring_by_tournament(shakedown::Case& run, Backend& backend, const Grid& grid,
                                        int group = 16);
