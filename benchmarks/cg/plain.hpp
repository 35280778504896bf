// HPCG's algorithm as it is defined, on the matrices as generated. It sets the residual that the
// solver must reach, and checks the solver's short cuts. It is never timed.
#pragma once

#include <cmath>

#include "ordering.hpp"

namespace cg {

template <class Backend>
struct PlainLevel {
    Matrix<Backend>& matrix;
    const Schedule<Backend>& schedule;
    Array<Backend, double> r, z;
};

// Multigrid that sweeps in one of each ordering's two schedules.
template <class Backend>
std::vector<PlainLevel<Backend>> plain_levels(Problem<Backend>& problem,
                                              const std::vector<Ordering<Backend>>& orderings,
                                              Schedule<Backend> Ordering<Backend>::* schedule) {
    std::vector<PlainLevel<Backend>> levels;
    for (int l = 0; l < level_count; ++l) {
        Matrix<Backend>& matrix = problem.levels[l];
        levels.push_back({matrix, orderings[l].*schedule, Array<Backend, double>(matrix.rows),
                          Array<Backend, double>(matrix.vector_size())});
    }
    return levels;
}

template <class Backend>
void update_ghosts(Matrix<Backend>& matrix, double* x) {
    matrix.ghosts.update(matrix.sent.data(), x, x + matrix.rows);
}

template <class Backend>
void plain_multiply(Backend& backend, Matrix<Backend>& matrix, double* x, double* product) {
    const Entries a = matrix.entries();
    update_ghosts(matrix, x);
    backend.for_each(0, a.rows,
                     [=] SHAKEDOWN_ANYWHERE(int row) { product[row] = a.times(row, x); });
}

template <class Backend>
void plain_smooth(Backend& backend, const PlainLevel<Backend>& level) {
    const Entries a = level.matrix.entries();
    const int* rows = level.schedule.rows.data();
    double *r = level.r.data(), *z = level.z.data();
    const auto relax = [=] SHAKEDOWN_ANYWHERE(int i) {
        const int row = rows[i];
        z[row] += (r[row] - a.times(row, z)) / a.diagonal(row);
    };
    update_ghosts(level.matrix, z);
    sweep_forwards(backend, level.schedule.stages, relax);
    sweep_backwards(backend, level.schedule.stages, relax);
}

template <class Backend>
void plain_precondition(Backend& backend, const std::vector<PlainLevel<Backend>>& levels, int l) {
    Matrix<Backend>& matrix = levels[l].matrix;
    double *r = levels[l].r.data(), *z = levels[l].z.data();
    fill(backend, matrix.rows, z, 0.0);
    plain_smooth(backend, levels[l]);
    if (l + 1 == level_count) return;

    const Entries a = matrix.entries();
    const int* injected = matrix.injected.data();
    double *coarse_r = levels[l + 1].r.data(), *coarse_z = levels[l + 1].z.data();
    update_ghosts(matrix, z);
    backend.for_each(0, matrix.coarse_rows, [=] SHAKEDOWN_ANYWHERE(int j) {
        coarse_r[j] = r[injected[j]] - a.times(injected[j], z);
    });
    plain_precondition(backend, levels, l + 1);
    backend.for_each(0, matrix.coarse_rows,
                     [=] SHAKEDOWN_ANYWHERE(int j) { z[injected[j]] += coarse_z[j]; });
    plain_smooth(backend, levels[l]);
}

// By how much that many iterations reduce the residual's norm.
template <class Backend>
double plain_reduction(Backend& backend, const std::vector<PlainLevel<Backend>>& levels,
                       const double* b, int iterations) {
    Matrix<Backend>& matrix = levels[0].matrix;
    const int size = matrix.rows;
    const Array<Backend, double> direction = filled(backend, matrix.vector_size(), 0.0);
    const Array<Backend, double> solution = filled(backend, size, 0.0), product(size);
    double *r = levels[0].r.data(), *z = levels[0].z.data();
    double *p = direction.data(), *q = product.data();
    backend.copy(r, b, size);
    const double first = dot(backend, size, r, r);
    double last = first, rz = 0;
    for (int k = 0; k < iterations; ++k) {
        plain_precondition(backend, levels, 0);
        const double previous = std::exchange(rz, dot(backend, size, r, z));
        const double beta = k ? rz / previous : 0;
        backend.for_each(0, size, [=] SHAKEDOWN_ANYWHERE(int i) { p[i] = z[i] + beta * p[i]; });
        plain_multiply(backend, matrix, p, q);
        last = advance(backend, size, rz / dot(backend, size, p, q), p, q, solution.data(), r);
    }
    return std::sqrt(last / first);
}

}  // namespace cg
