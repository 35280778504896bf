// The routines that the CPU solver needs beside the matrix product.
#pragma once

#include "shakedown/blas.hpp"

extern "C" {
int idamax_(const int*, const double*, const int*);
void dgemv_(const char*, const int*, const int*, const double*, const double*, const int*,
            const double*, const int*, const double*, double*, const int*);
void dtrsv_(const char*, const char*, const char*, const int*, const double*, const int*, double*,
            const int*);
void dtrsm_(const char*, const char*, const char*, const char*, const int*, const int*,
            const double*, const double*, const int*, double*, const int*);
void dgetrf_(const int*, const int*, double*, const int*, int*, int*);
}

// Fortran takes everything by address.
inline constexpr double plus_one = 1, minus_one = -1;
inline constexpr int contiguous = 1;
