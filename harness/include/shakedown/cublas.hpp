// A cuBLAS handle, for the benchmarks that link the library.
#pragma once

#include <cublas_v2.h>

#include <stdexcept>
#include <string>

#define CUBLAS_CHECK(call) ::shakedown::check_cublas((call), #call)

namespace shakedown {

inline void check_cublas(cublasStatus_t status, const char* call) {
    if (status != CUBLAS_STATUS_SUCCESS) {
        throw std::runtime_error(std::string(cublasGetStatusString(status)) + " in " + call);
    }
}

class Cublas {
public:
    Cublas() { CUBLAS_CHECK(cublasCreate(&handle_)); }
    Cublas(const Cublas&) = delete;
    ~Cublas() { cublasDestroy(handle_); }

    operator cublasHandle_t() const { return handle_; }

    // c = a b, for square matrices.
    template <class T>
    void multiply(int n, const T* a, const T* b, T* c, cudaDataType type,
                  cublasComputeType_t compute) const {
        const std::conditional_t<std::is_same_v<T, double>, double, float> one = 1, zero = 0;
        CUBLAS_CHECK(cublasGemmEx(handle_, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, type, n, b,
                                  type, n, &zero, c, type, n, compute, CUBLAS_GEMM_DEFAULT));
    }

    std::string version() const {
        int number = 0;
        CUBLAS_CHECK(cublasGetVersion(handle_, &number));
        return "cuBLAS " + std::to_string(number / 10000) + "." +
               std::to_string(number / 100 % 100) + "." + std::to_string(number % 100);
    }

private:
    cublasHandle_t handle_;
};

}  // namespace shakedown
