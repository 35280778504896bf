// BLAS and LAPACK. Each call does its work at once, so the queues need no ordering.
#pragma once

#include <cstring>

#include "lapack.hpp"
#include "messenger.hpp"

class CpuBackend : public Backend {
public:
    bool works_in_background() const override { return false; }
    Route route() const override { return Route::direct; }

    // Touched here, so that no page fault is timed.
    std::shared_ptr<void> allocate_bytes(Place, std::size_t bytes) override {
        char* memory = static_cast<char*>(shakedown::allocate_untouched(bytes));
        shakedown::for_each_share(bytes, [=](std::size_t begin, std::size_t end) {
            std::memset(memory + begin, 0, end - begin);
        });
        return {memory, [](void* data) { std::free(data); }};
    }

    void record(Queue, int) override {}
    void await(Queue, int) override {}
    void drain(Queue) override {}

    void generate(Block to, const Share& share) override {
        const System system = share.system;
#pragma omp parallel for schedule(static)
        for (int line = 0; line < to.lines; ++line) {
            for (int first = 0; first < to.length; first += share.rows.nb) {
                const auto [row, column] = share.global(line, first);
                const int count = std::min(share.rows.nb, to.length - first);
                for (int i = 0; i < count; ++i) {
                    to.line(line)[first + i] = share.lines_are_rows ? system.at(row, column + i)
                                                                    : system.at(row + i, column);
                }
            }
        }
    }

    std::vector<RowSums> row_sums(const System& system, int first, int count,
                                  const std::vector<double>& x) override {
        std::vector<RowSums> sums(count);
#pragma omp parallel for schedule(static)
        for (int i = 0; i < count; ++i) sums[i] = system.sums(first + i, x.data());
        return sums;
    }

    void copy(void* to, const void* from, std::size_t bytes) override {
        std::memcpy(to, from, bytes);
    }

    void copy_lines(Block to, const int* to_lines, Block from, const int* from_lines,
                    int count) override {
#pragma omp parallel for schedule(static)
        for (int i = 0; i < count; ++i) {
            std::memcpy(to.line(to_lines ? to_lines[i] : i),
                        from.line(from_lines ? from_lines[i] : i), to.length * sizeof(double));
        }
    }

    void transpose(Block to, Block from) override {
        constexpr int band = 16;  // lines read side by side, so that whole cache lines are written
#pragma omp parallel for schedule(static)
        for (int first = 0; first < from.lines; first += band) {
            const int end = std::min(from.lines, first + band);
            for (int i = 0; i < from.length; ++i) {
                for (int line = first; line < end; ++line) to.line(i)[line] = from.line(line)[i];
            }
        }
    }

    void exchange(const Transfers& sends, const Transfers& receives) override {
        exchange_by_mpi(sends, receives);
    }

    // A zero pivot leaves infinities, which fail the residual test.
    std::vector<int> factor(Block panel) override {
        std::vector<int> pivots(panel.lines);
        int info = 0;
        dgetrf_(&panel.length, &panel.lines, panel.data, &panel.stride, pivots.data(), &info);
        for (int& pivot : pivots) --pivot;
        return pivots;
    }

    void divide_by_upper(Block square, Block l) override {
        dtrsm_("R", "U", "N", "N", &l.length, &l.lines, &plus_one, square.data, &square.stride,
               l.data, &l.stride);
    }

    void solve_lower(Block l, Block u) override {
        dtrsm_("R", "L", "T", "U", &u.length, &u.lines, &plus_one, l.data, &l.stride, u.data,
               &u.stride);
    }

    void subtract_product(Queue, Block a, Block l, Block u) override {
        dgemm_("N", "T", &a.length, &a.lines, &u.lines, &minus_one, u.data, &u.stride, l.data,
               &l.stride, &plus_one, a.data, &a.stride);
    }

    void subtract_from_vector(double* y, Block u, const double* x) override {
        dgemv_("T", &u.length, &u.lines, &minus_one, u.data, &u.stride, x, &contiguous, &plus_one,
               y, &contiguous);
    }

    void solve_upper(Block u, double* y) override {
        dtrsv_("L", "T", "N", &u.lines, u.data, &u.stride, y, &contiguous);
    }
};
