// The solver's form of the matrices: in its own order, and split as A = L + D + U + H, where H
// holds the columns of the ghosts.
#pragma once

#include "ordering.hpp"
#include "sliced.hpp"

namespace cg {

// What a loop over a level's rows works with.
template <int lanes>
struct Rows {
    Slices<lanes> lower, upper;
    const double* diagonal;
    double *r, *z;    // multigrid makes A z nearer r
    double* kept;     // a part of each row's sum, from one pass for the next
    double* outside;  // H z; null on a lone rank

    SHAKEDOWN_ANYWHERE double from_outside(int i) const { return outside ? outside[i] : 0; }
};

// The rows that have entries in H.
template <class Backend>
struct Border {
    int size;
    Array<Backend, int> rows;
    SlicedMatrix<Backend> matrix;
};

template <class Backend>
struct Level {
    int size;
    Stages stages;
    SlicedMatrix<Backend> lower, upper;
    Border<Backend> border;
    Array<Backend, int> sent;
    Ghosts<Backend>& ghosts;
    Array<Backend, double> diagonal, r, z, kept, outside;

    Rows<Backend::lanes> rows() const {
        return {lower.slices(),
                upper.slices(),
                diagonal.data(),
                r.data(),
                z.data(),
                kept.data(),
                ghosts.count() ? outside.data() : nullptr};
    }
};

// Injection P, between a level and the next coarser one.
template <class Backend>
struct Transfer {
    Array<Backend, int> fine_rows;
    const int* coarse_rows;
    SlicedMatrix<Backend> upper_on_coarse;  // U P
};

template <class Backend>
Border<Backend> find_border(Backend& backend, Entries a, const int* position) {
    const Array<Backend, int> is_inner(a.rows);
    int* inner = is_inner.data();
    backend.for_each(0, a.rows, [=] SHAKEDOWN_ANYWHERE(int row) {
        int ghosts = 0;
        for (int k = 0; k < Entries::width; ++k) ghosts += a.column(row, k) >= a.rows;
        inner[row] = ghosts == 0;
    });
    const Schedule<Backend> groups = group_rows(backend, a.rows, inner);
    const int start = groups.stages[groups.stages.size() - 2], size = a.rows - start;
    const int* rows = groups.rows.data() + start;
    const auto of_ghost = [=] SHAKEDOWN_ANYWHERE(int, int column) {
        return column < a.rows ? -1 : column;
    };
    return {size, gathered(backend, size, rows, position),
            slice_matrix(backend, a, rows, {0, size}, of_ghost)};
}

// The entries on one side of the diagonal in the solver's order, with their columns `renamed`.
template <class Backend>
SlicedMatrix<Backend> triangle(Backend& backend, Entries a, const Ordering<Backend>& ordering,
                               bool upper, const int* renamed) {
    const int* position = ordering.position.data();
    const auto on_that_side = [=] SHAKEDOWN_ANYWHERE(int i, int column) {
        if (column >= a.rows) return -1;
        return (upper ? position[column] > i : position[column] < i) ? renamed[column] : -1;
    };
    return slice_matrix(backend, a, ordering.solver.rows.data(), ordering.solver.stages,
                        on_that_side);
}

template <class Backend>
Level<Backend> make_level(Backend& backend, Matrix<Backend>& matrix,
                          const Ordering<Backend>& ordering) {
    const Entries a = matrix.entries();
    const int *position = ordering.position.data(), ghosts = matrix.ghosts.count();
    Level<Backend> level{a.rows,
                         ordering.solver.stages,
                         triangle(backend, a, ordering, false, position),
                         triangle(backend, a, ordering, true, position),
                         find_border(backend, a, position),
                         gathered(backend, ghosts, matrix.sent.data(), position),
                         matrix.ghosts,
                         Array<Backend, double>(a.rows),
                         filled(backend, a.rows, 0.0),
                         filled(backend, matrix.vector_size(), 0.0),
                         filled(backend, a.rows, 0.0),
                         filled(backend, ghosts ? a.rows : 0, 0.0)};
    double* diagonal = level.diagonal.data();
    backend.for_each(
        0, a.rows, [=] SHAKEDOWN_ANYWHERE(int row) { diagonal[position[row]] = a.diagonal(row); });
    return level;
}

template <class Backend>
Transfer<Backend> make_transfer(Backend& backend, const Matrix<Backend>& matrix,
                                const Ordering<Backend>& fine, const Ordering<Backend>& coarse) {
    const int *injected = matrix.injected.data(), *coarse_rows = coarse.position.data();
    const Array<Backend, int> coarse_row_of = filled(backend, matrix.rows, -1);
    int* renamed = coarse_row_of.data();
    backend.for_each(0, matrix.coarse_rows,
                     [=] SHAKEDOWN_ANYWHERE(int i) { renamed[injected[i]] = coarse_rows[i]; });
    return {gathered(backend, matrix.coarse_rows, injected, fine.position.data()), coarse_rows,
            triangle(backend, matrix.entries(), fine, true, renamed)};
}

}  // namespace cg
