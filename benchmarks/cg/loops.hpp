// Loops and arrays on any back end. host_backend.hpp says what a back end provides.
//
// Loop bodies stand in free functions and capture pointers by value: a body that reached for an
// owning array, which lives in host memory, would have to copy it, and would not compile.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "shakedown/mpi.hpp"
#include "shakedown/random.hpp"

#ifdef __CUDA_ARCH__
#define CG_UNROLL _Pragma("unroll")
#define CG_NO_UNROLL _Pragma("unroll 1")
#else
#define CG_UNROLL
#define CG_NO_UNROLL
#endif

namespace cg {

template <class Backend, class T>
using Array = typename Backend::template Array<T>;

// Where each stage of a sweep starts, then where the last ends. The rows of a stage may be updated
// all at once, unless the back end is sequential: then one stage holds them all.
using Stages = std::vector<int>;

SHAKEDOWN_ANYWHERE inline int fetch_add(int* target, int value) {
#ifdef __CUDA_ARCH__
    return atomicAdd(target, value);
#else
    return __atomic_fetch_add(target, value, __ATOMIC_RELAXED);
#endif
}

SHAKEDOWN_ANYWHERE inline void set_bits(int* target, int bits) {
#ifdef __CUDA_ARCH__
    atomicOr(target, bits);
#else
    __atomic_fetch_or(target, bits, __ATOMIC_RELAXED);
#endif
}

template <class Backend, class Body>
void sweep_forwards(Backend& backend, const Stages& stages, Body body) {
    for (std::size_t s = 1; s < stages.size(); ++s)
        backend.for_each(stages[s - 1], stages[s], body);
}

template <class Backend, class Body>
void sweep_backwards(Backend& backend, const Stages& stages, Body body) {
    for (std::size_t s = stages.size() - 1; s > 0; --s) {
        backend.for_each_backwards(stages[s - 1], stages[s], body);
    }
}

template <class Backend, class T>
void fill(Backend& backend, int size, T* values, T value) {
    backend.for_each(0, size, [=] SHAKEDOWN_ANYWHERE(int i) { values[i] = value; });
}

template <class Backend, class T>
Array<Backend, T> filled(Backend& backend, int size, T value) {
    Array<Backend, T> array(size);
    fill(backend, size, array.data(), value);
    return array;
}

template <class Backend, class T>
void gather(Backend& backend, int size, const int* indices, const T* from, T* to) {
    backend.for_each(0, size, [=] SHAKEDOWN_ANYWHERE(int i) { to[i] = from[indices[i]]; });
}

template <class Backend, class T>
Array<Backend, T> gathered(Backend& backend, int size, const int* indices, const T* from) {
    Array<Backend, T> array(size);
    gather(backend, size, indices, from, array.data());
    return array;
}

template <class Backend, class T>
std::vector<T> read(Backend& backend, const T* values, int size) {
    std::vector<T> copy(size);
    backend.copy(copy.data(), values, size);
    backend.wait();
    return copy;
}

inline double over_ranks(double part) {
    MPI_Allreduce(MPI_IN_PLACE, &part, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return part;
}

// Of term(i) over every rank's rows.
template <class Backend, class Term>
double total(Backend& backend, int size, Term term) {
    backend.start_sum(size, term);
    return over_ranks(backend.finish_sum());
}

template <class Backend>
double dot(Backend& backend, int size, const double* a, const double* b) {
    return total(backend, size, [=] SHAKEDOWN_ANYWHERE(int i) { return a[i] * b[i]; });
}

// x += alpha p and r -= alpha q. Returns the new r·r.
template <class Backend>
double advance(Backend& backend, int size, double alpha, const double* p, const double* q,
               double* x, double* r) {
    return total(backend, size, [=] SHAKEDOWN_ANYWHERE(int i) {
        const double moved = x[i] + alpha * p[i], left = r[i] - alpha * q[i];
        x[i] = moved;
        r[i] = left;
        return left * left;
    });
}

}  // namespace cg
