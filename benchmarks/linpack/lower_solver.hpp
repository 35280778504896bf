// Solves with a panel's lower triangle by matrix products alone. cuBLAS's own triangular solve is
// slow in the small triangles on the diagonal, so those are inverted, once for each panel.
#pragma once

#include <algorithm>

#include "gpu_kernels.hpp"
#include "gpu_product.hpp"
#include "shakedown/gpu.hpp"

class LowerSolver {
public:
    LowerSolver(cudaStream_t stream, cublasHandle_t cublas, int widest_panel)
        : stream_(stream),
          cublas_(cublas),
          inverses_(std::size_t(side) * widest_panel),
          copy_(std::size_t(side) * stride_for(stripe)) {}

    void prepare(Block l) {
        for (int first = 0; first < l.lines; first += side) {
            const Block inverse = inverse_at(first, std::min(side, l.lines - first));
            kernels::identity(stream_, inverse);
            CUBLAS_CHECK(cublasDtrsm(cublas_, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N,
                                     CUBLAS_DIAG_UNIT, inverse.lines, inverse.lines, &one,
                                     l.line(first) + first, l.stride, inverse.data,
                                     inverse.stride));
        }
    }

    // u = l⁻¹ u, for the l that was prepared last.
    void solve(Block l, Block u) {
        for (int column = 0; column < u.length; column += stripe) {
            solve_rows(l, u.slice(column, std::min(stripe, u.length - column)), 0, u.lines);
        }
    }

private:
    static constexpr int side = 512, stripe = 16384;
    static constexpr double one = 1;

    Block inverse_at(int first, int count) {
        return {inverses_.data() + std::size_t(first) * side, count, count, side};
    }

    // By halves, which makes the products as deep as they can be.
    void solve_rows(Block l, Block u, int first, int count) {
        if (count <= side) {
            const Block rows = u.some_lines(first, count);
            const Block copy{copy_.data(), count, u.length, stride_for(u.length)};
            kernels::copy_lines(stream_, copy, nullptr, rows, nullptr, count);
            return multiply(cublas_, rows, 0, 1, inverse_at(first, count), copy);
        }
        const int upper = (count / 2 + side - 1) / side * side, middle = first + upper;
        solve_rows(l, u, first, upper);
        multiply(cublas_, u.some_lines(middle, count - upper), 1, -1,
                 l.some_lines(first, upper).slice(middle, count - upper),
                 u.some_lines(first, upper));
        solve_rows(l, u, middle, count - upper);
    }

    cudaStream_t stream_;
    cublasHandle_t cublas_;
    shakedown::DeviceArray<double> inverses_, copy_;
};
