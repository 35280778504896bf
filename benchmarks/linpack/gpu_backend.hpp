// cuBLAS, cuSOLVER and NCCL. Each queue is a stream, and each mark an event.
#pragma once

#include "cusolver.hpp"
#include "gpu_kernels.hpp"
#include "gpu_product.hpp"
#include "lower_solver.hpp"
#include "nccl.hpp"
#include "panel_lu.hpp"
#include "shakedown/cublas.hpp"

// With a cuBLAS handle of its own, since a handle's workspace serves one stream at a time.
struct GpuQueue {
    explicit GpuQueue(Queue queue) {
        int lowest = 0, highest = 0;
        CUDA_CHECK(cudaDeviceGetStreamPriorityRange(&lowest, &highest));
        CUDA_CHECK(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking,
                                                queue == Queue::urgent ? highest : lowest));
        CUBLAS_CHECK(cublasSetStream(cublas, stream));
    }
    GpuQueue(const GpuQueue&) = delete;
    ~GpuQueue() { cudaStreamDestroy(stream); }

    cudaStream_t stream;
    shakedown::Cublas cublas;
};

class GpuBackend : public Backend {
public:
    GpuBackend(Route route, int widest_panel)
        : route_(route),
          cusolver_(urgent_.stream),
          panel_lu_(urgent_.stream, urgent_.cublas, widest_panel),
          lower_(urgent_.stream, urgent_.cublas, widest_panel) {}
    ~GpuBackend() override {
        for (const cudaEvent_t event : events_) cudaEventDestroy(event);
    }

    std::string blas_version() const { return urgent_.cublas.version(); }
    Cusolver& cusolver() { return cusolver_; }

    bool works_in_background() const override { return true; }
    Route route() const override { return route_; }

    std::shared_ptr<void> allocate_bytes(Place place, std::size_t bytes) override {
        void* memory = nullptr;
        if (place == Place::host) {
            CUDA_CHECK(cudaMallocHost(&memory, bytes));
            return {memory, [](void* data) { cudaFreeHost(data); }};
        }
        CUDA_CHECK(cudaMalloc(&memory, bytes));
        return {memory, [](void* data) { cudaFree(data); }};
    }

    void record(Queue queue, int mark) override {
        CUDA_CHECK(cudaEventRecord(event(mark), on(queue).stream));
    }
    void await(Queue queue, int mark) override {
        CUDA_CHECK(cudaStreamWaitEvent(on(queue).stream, event(mark)));
    }
    void drain(Queue queue) override { CUDA_CHECK(cudaStreamSynchronize(on(queue).stream)); }

    void generate(Block to, const Share& share) override {
        kernels::generate(urgent_.stream, to, share);
    }

    std::vector<RowSums> row_sums(const System& system, int first, int count,
                                  const std::vector<double>& x) override {
        if (count == 0) return {};
        shakedown::DeviceArray<double> device_x(x.size());
        shakedown::DeviceArray<RowSums> sums(count);
        device_x.from_host(x);
        sums.poison();
        kernels::row_sums(urgent_.stream, sums.data(), system, first, count, device_x.data());
        drain(Queue::urgent);
        return sums.to_host();
    }

    void copy(void* to, const void* from, std::size_t bytes) override {
        if (bytes) CUDA_CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, urgent_.stream));
    }

    void copy_lines(Block to, const int* to_lines, Block from, const int* from_lines,
                    int count) override {
        kernels::copy_lines(urgent_.stream, to, to_lines, from, from_lines, count);
    }

    void transpose(Block to, Block from) override { kernels::transpose(urgent_.stream, to, from); }

    void exchange(const Transfers& sends, const Transfers& receives) override {
        nccl::exchange(urgent_.stream, sends, receives);
    }

    std::vector<int> factor(Block panel) override {
        return panel_lu_.can_factor(panel) ? panel_lu_.factor(panel) : cusolver_.factor(panel);
    }

    void divide_by_upper(Block square, Block l) override {
        if (l.empty()) return;
        CUBLAS_CHECK(cublasDtrsm(urgent_.cublas, CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_UPPER,
                                 CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, l.length, l.lines, &plus_one,
                                 square.data, square.stride, l.data, l.stride));
    }

    void prepare_lower(Block l) override { lower_.prepare(l); }
    void solve_lower(Block l, Block u) override { lower_.solve(l, u); }

    void subtract_product(Queue queue, Block a, Block l, Block u) override {
        if (!a.empty()) multiply(on(queue).cublas, a, 1, -1, l, u);
    }

    void subtract_from_vector(double* y, Block u, const double* x) override {
        if (u.empty()) return;
        CUBLAS_CHECK(cublasDgemv(urgent_.cublas, CUBLAS_OP_T, u.length, u.lines, &minus_one, u.data,
                                 u.stride, x, 1, &plus_one, y, 1));
    }

    void solve_upper(Block u, double* y) override {
        CUBLAS_CHECK(cublasDtrsv(urgent_.cublas, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_T,
                                 CUBLAS_DIAG_NON_UNIT, u.lines, u.data, u.stride, y, 1));
    }

private:
    static constexpr double plus_one = 1, minus_one = -1;

    const GpuQueue& on(Queue queue) const { return queue == Queue::urgent ? urgent_ : bulk_; }

    // Waiting for one that was never recorded is no wait.
    cudaEvent_t event(int mark) {
        while (std::ssize(events_) <= mark) {
            cudaEvent_t made;
            CUDA_CHECK(cudaEventCreateWithFlags(&made, cudaEventDisableTiming));
            events_.push_back(made);
        }
        return events_[mark];
    }

    Route route_;
    GpuQueue urgent_{Queue::urgent}, bulk_{Queue::bulk};
    Cusolver cusolver_;
    PanelLu panel_lu_;
    LowerSolver lower_;
    std::vector<cudaEvent_t> events_;
};
