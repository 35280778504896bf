// What the solver asks of a CPU or a GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <vector>

#include "system.hpp"

// Part of a matrix: `lines` runs of `length` elements. To BLAS, a line is a column.
struct Block {
    double* data;
    int lines, length, stride;

    SHAKEDOWN_ANYWHERE double* line(int index) const { return data + std::size_t(index) * stride; }
    Block some_lines(int first, int count) const { return {line(first), count, length, stride}; }
    Block slice(int first, int count) const { return {data + first, lines, count, stride}; }
    std::size_t size() const { return std::size_t(lines) * stride; }
    bool empty() const { return lines == 0 || length == 0; }
};

// Lines start on 128 bytes, and are never a large power of two apart, which would thrash caches.
inline int stride_for(int length) { return ((length + 15) / 16 | 1) * 16; }

// Pivots become addresses, and a faulty GPU can return anything.
inline int checked_pivot(std::int64_t pivot, int row, Block panel) {
    if (pivot < row || pivot >= panel.length) {
        throw std::runtime_error("the GPU chose a pivot outside the matrix");
    }
    return pivot;
}

// Each queue does its work in order, and the two run side by side.
enum class Queue { urgent, bulk };

// `host` memory is what a GPU can copy to and from while it works.
enum class Place { device, host };

// How device memory reaches another rank: through a host copy and MPI, through MPI alone, or as
// work on the urgent queue, which is NCCL's way.
enum class Route { staged, direct, queued };

struct Transfer {
    int rank;
    double* data;
    std::size_t count;
};
using Transfers = std::vector<Transfer>;

// Work goes on the urgent queue unless a queue is named. A call may return before the work is
// done, except for those that return its result.
class Backend {
public:
    virtual ~Backend() = default;

    virtual bool works_in_background() const = 0;
    virtual Route route() const = 0;

    template <class T>
    std::shared_ptr<T[]> allocate(Place place, std::size_t count) {
        return std::static_pointer_cast<T[]>(allocate_bytes(place, (count + 1) * sizeof(T)));
    }
    virtual std::shared_ptr<void> allocate_bytes(Place place, std::size_t bytes) = 0;

    // `await` holds a queue back until the work before the latest `record` of that mark is done.
    virtual void record(Queue queue, int mark) = 0;
    virtual void await(Queue queue, int mark) = 0;
    virtual void drain(Queue queue) = 0;

    virtual void generate(Block to, const Share& share) = 0;
    // Of `count` rows of the whole system, recomputed from its seed.
    virtual std::vector<RowSums> row_sums(const System& system, int first, int count,
                                          const std::vector<double>& x) = 0;

    virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
    // Line to_lines[i] becomes line from_lines[i], for i < count. No list means 0, 1, 2, ...
    virtual void copy_lines(Block to, const int* to_lines, Block from, const int* from_lines,
                            int count) = 0;
    virtual void transpose(Block to, Block from) = 0;
    // Only for the queued route. Those between two ranks are matched in their order.
    virtual void exchange(const Transfers& sends, const Transfers& receives) = 0;

    // In the next five, the lines of `panel`, `square` and `l` are columns, and all others are
    // rows.

    // LU with partial pivoting. Returns, for each row in turn, the row that it was swapped with.
    virtual std::vector<int> factor(Block panel) = 0;
    // l = l u⁻¹, where u is the upper triangle of the square.
    virtual void divide_by_upper(Block square, Block l) = 0;
    // u = l⁻¹ u, where l is lower triangular with ones on its diagonal, and was prepared last.
    virtual void prepare_lower(Block) {}
    virtual void solve_lower(Block l, Block u) = 0;
    // a -= l u
    virtual void subtract_product(Queue queue, Block a, Block l, Block u) = 0;

    // y -= u x
    virtual void subtract_from_vector(double* y, Block u, const double* x) = 0;
    // y = u⁻¹ y, where u is upper triangular.
    virtual void solve_upper(Block u, double* y) = 0;
};
