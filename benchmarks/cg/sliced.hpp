// Sparse matrices in slices of as many rows as a back end has lanes. A slice holds its rows' first
// entries, then their second, up to its longest row: sliced ELLPACK, and with one lane plain CSR.
#pragma once

#include "problem.hpp"

namespace cg {

// Entries of a row that a lane requests before it waits for any.
constexpr int entries_in_flight = 4;

// Each entry is read once in a pass, so it should not push the vector out of the cache.
template <class T>
SHAKEDOWN_ANYWHERE T read_once(const T* entry) {
#ifdef __CUDA_ARCH__
    return __ldcs(entry);
#else
    return *entry;
#endif
}

template <int lanes>
struct Slices {
    const std::int64_t* starts;
    const int* columns;  // -1 where a row is shorter than its slice
    const double* values;

    // A sequential sweep waits for the row before, so `backwards` lets that one's entry come last.
    template <bool backwards = false>
    SHAKEDOWN_ANYWHERE double times(int row, const double* x) const {
        const unsigned slice = unsigned(row) / lanes, lane = unsigned(row) % lanes;
        const std::int64_t start = starts[slice];
        const int* column = columns + start + lane;
        const double* value = values + start + lane;
        const int width = unsigned(starts[slice + 1] - start) / lanes;
        double sum = 0;
        if constexpr (lanes == 1) {
            for (int k = 0; k < width; ++k) {
                const int at = backwards ? width - 1 - k : k;
                sum += value[at] * x[column[at]];
            }
        } else {
            constexpr int batch = entries_in_flight;
            CG_NO_UNROLL
            for (int left = width; left > 0; left -= batch) {
                int at[batch];
                double factor[batch], operand[batch];
                CG_UNROLL
                for (int k = 0; k < batch; ++k) {
                    at[k] = k < left ? read_once(column + k * lanes) : -1;
                    factor[k] = k < left ? read_once(value + k * lanes) : 0;
                }
                CG_UNROLL
                for (int k = 0; k < batch; ++k) operand[k] = at[k] < 0 ? 0 : x[at[k]];
                CG_UNROLL
                for (int k = 0; k < batch; ++k) sum += factor[k] * operand[k];
                column += batch * lanes;
                value += batch * lanes;
            }
        }
        return sum;
    }
};

template <class Backend>
struct SlicedMatrix {
    Array<Backend, std::int64_t> starts;
    Array<Backend, int> columns;
    Array<Backend, double> values;

    Slices<Backend::lanes> slices() const { return {starts.data(), columns.data(), values.data()}; }
};

// Row i is a part of a's row rows[i]: its entries for which pick(i, column) gives a new column, and
// not -1. It is filled in `stages`, so that a thread first touches the rows that it will sweep.
template <class Backend, class Pick>
SlicedMatrix<Backend> slice_matrix(Backend& backend, Entries a, const int* rows,
                                   const Stages& stages, Pick pick) {
    constexpr int lanes = Backend::lanes;
    const int size = stages.back(), slices = (size + lanes - 1) / lanes;
    const Array<Backend, int> row_lengths(size);
    int* lengths = row_lengths.data();
    backend.for_each(0, size, [=] SHAKEDOWN_ANYWHERE(int i) {
        int length = 0;
        for (int k = 0; k < Entries::width; ++k) length += pick(i, a.column(rows[i], k)) >= 0;
        lengths[i] = length;
    });

    Array<Backend, std::int64_t> slice_starts(slices + 1);
    std::int64_t* starts = slice_starts.data();
    backend.for_each(0, slices + 1, [=] SHAKEDOWN_ANYWHERE(int slice) {
        int width = 0;
        for (int i = slice * lanes; i < size && i < (slice + 1) * lanes; ++i) {
            width = lengths[i] > width ? lengths[i] : width;
        }
        starts[slice] = width * lanes;
    });
    backend.scan(starts, slices + 1);

    const std::int64_t entries = read(backend, starts + slices, 1)[0];
    SlicedMatrix<Backend> sliced{std::move(slice_starts), Array<Backend, int>(entries),
                                 Array<Backend, double>(entries)};
    int* columns = sliced.columns.data();
    double* values = sliced.values.data();
    sweep_forwards(backend, stages, [=] SHAKEDOWN_ANYWHERE(int i) {
        const int row = rows[i];
        const std::int64_t end = starts[i / lanes + 1];
        std::int64_t next = starts[i / lanes] + i % lanes;
        for (int k = 0; k < Entries::width && next < end; ++k) {
            const int column = pick(i, a.column(row, k));
            if (column < 0) continue;
            columns[next] = column;
            values[next] = a.value(row, k);
            next += lanes;
        }
        for (; next < end; next += lanes) {
            columns[next] = -1;
            values[next] = 0;
        }
    });
    return sliced;
}

}  // namespace cg
