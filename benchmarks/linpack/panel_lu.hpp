// LU with partial pivoting of a tall panel on one GPU, whose lines are columns. It goes by halves
// down to strips, which puts nearly all the work in matrix products.
#pragma once

#include "shakedown/cublas.hpp"
#include "strip.hpp"

class PanelLu {
public:
    PanelLu(cudaStream_t stream, cublasHandle_t cublas, int widest_panel)
        : stream_(stream), cublas_(cublas), strips_(stream), pivots_(widest_panel) {}

    bool can_factor(Block panel) const { return panel.length <= strips_.tallest(); }

    // Returns once it is done. A zero pivot leaves NaNs, which fail the residual test.
    std::vector<int> factor(Block panel) {
        factor_columns(panel, 0, panel.lines);
        std::vector<int> pivots(panel.lines);
        CUDA_CHECK(cudaMemcpyAsync(pivots.data(), pivots_.data(), pivots.size() * sizeof(int),
                                   cudaMemcpyDeviceToHost, stream_));
        CUDA_CHECK(cudaStreamSynchronize(stream_));
        for (int row = 0; row < panel.lines; ++row) {
            const std::int64_t first = row / strip * strip;
            pivots[row] = checked_pivot(first + pivots[row], row, panel);
        }
        return pivots;
    }

private:
    static constexpr int strip = StripFactoring::widest;
    static constexpr double plus_one = 1, minus_one = -1;

    void factor_columns(Block panel, int first, int count) {
        if (count <= strip) return strips_.factor(panel, first, count, pivots_.data() + first);
        const int left = (count / 2 + strip - 1) / strip * strip, right = count - left;
        const int middle = first + left, stride = panel.stride;
        const double* l = panel.line(first);
        double* a = panel.line(middle);
        factor_columns(panel, first, left);
        CUBLAS_CHECK(cublasDtrsm(cublas_, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N,
                                 CUBLAS_DIAG_UNIT, left, right, &plus_one, l + first, stride,
                                 a + first, stride));
        CUBLAS_CHECK(cublasDgemm(cublas_, CUBLAS_OP_N, CUBLAS_OP_N, panel.length - middle, right,
                                 left, &minus_one, l + middle, stride, a + first, stride, &plus_one,
                                 a + middle, stride));
        factor_columns(panel, middle, right);
    }

    cudaStream_t stream_;
    cublasHandle_t cublas_;
    StripFactoring strips_;
    shakedown::DeviceArray<int> pivots_;
};
