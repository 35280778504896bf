#pragma once

#include "backend.hpp"
#include "shakedown/cublas.hpp"

// a = kept a + sign l u, where the lines of l are columns and the others' are rows.
inline void multiply(cublasHandle_t cublas, Block a, double kept, double sign, Block l, Block u) {
    CUBLAS_CHECK(cublasDgemm(cublas, CUBLAS_OP_N, CUBLAS_OP_T, a.length, a.lines, u.lines, &sign,
                             u.data, u.stride, l.data, l.stride, &kept, a.data, a.stride));
}
