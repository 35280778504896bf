// cuSOLVER's LU on one stream, through the interface that has 64-bit sizes.
#pragma once

#include <cusolverDn.h>

#include <optional>

#include "backend.hpp"
#include "shakedown/gpu.hpp"

#define CUSOLVER_CHECK(call) check_cusolver((call), #call)

inline void check_cusolver(cusolverStatus_t status, const char* call) {
    if (status != CUSOLVER_STATUS_SUCCESS) {
        throw std::runtime_error("cuSOLVER status " + std::to_string(status) + " in " + call);
    }
}

// The lines of its blocks are columns. A zero pivot leaves infinities, which fail the residual
// test.
class Cusolver {
public:
    explicit Cusolver(cudaStream_t stream) : stream_(stream), info_(1) {
        CUSOLVER_CHECK(cusolverDnCreate(&handle_));
        CUSOLVER_CHECK(cusolverDnSetStream(handle_, stream));
        CUSOLVER_CHECK(cusolverDnCreateParams(&params_));
    }
    Cusolver(const Cusolver&) = delete;
    ~Cusolver() {
        cusolverDnDestroyParams(params_);
        cusolverDnDestroy(handle_);
    }

    // Allocating takes time and stalls the GPU, so it is best done before the clock starts.
    void reserve_for(Block a) {
        CUSOLVER_CHECK(cusolverDnXgetrf_bufferSize(handle_, params_, a.length, a.lines, CUDA_R_64F,
                                                   a.data, a.stride, CUDA_R_64F, &device_bytes_,
                                                   &host_bytes_));
        if (!work_ || work_->size() < device_bytes_) work_.emplace(device_bytes_ + 1);
        if (!pivots_ || pivots_->size() < std::size_t(a.lines)) pivots_.emplace(a.lines);
        if (host_work_.size() < host_bytes_) host_work_.resize(host_bytes_);
    }

    // Returns once it is done, with the pivots counted from 0.
    std::vector<int> factor(Block a) {
        reserve_for(a);
        CUSOLVER_CHECK(cusolverDnXgetrf(handle_, params_, a.length, a.lines, CUDA_R_64F, a.data,
                                        a.stride, pivots_->data(), CUDA_R_64F, work_->data(),
                                        device_bytes_, host_work_.data(), host_bytes_,
                                        info_.data()));
        std::vector<std::int64_t> found(a.lines);
        CUDA_CHECK(cudaMemcpyAsync(found.data(), pivots_->data(), a.lines * sizeof(std::int64_t),
                                   cudaMemcpyDeviceToHost, stream_));
        CUDA_CHECK(cudaStreamSynchronize(stream_));
        std::vector<int> pivots(a.lines);
        for (int row = 0; row < a.lines; ++row) pivots[row] = checked_pivot(found[row] - 1, row, a);
        return pivots;
    }

    // b = a⁻¹ b, where a is what was factored last.
    void solve(Block a, double* b) {
        CUSOLVER_CHECK(cusolverDnXgetrs(handle_, params_, CUBLAS_OP_N, a.lines, 1, CUDA_R_64F,
                                        a.data, a.stride, pivots_->data(), CUDA_R_64F, b, a.lines,
                                        info_.data()));
    }

private:
    cudaStream_t stream_;
    cusolverDnHandle_t handle_;
    cusolverDnParams_t params_;
    shakedown::DeviceArray<int> info_;
    std::optional<shakedown::DeviceArray<std::int64_t>> pivots_;
    std::optional<shakedown::DeviceArray<char>> work_;
    std::vector<char> host_work_;
    std::size_t device_bytes_ = 0, host_bytes_ = 0;
};
