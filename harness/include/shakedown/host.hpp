// Host memory, and loops over it that keep each thread on the pages that it touched first.
#pragma once

#include <omp.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <vector>

namespace shakedown {

// The CPUs that the launch was given, in order. Thread i is pinned to the i-th.
const std::vector<int>& launch_cpus();

// Untouched, so its pages land on the NUMA node of the thread that writes them first.
void* allocate_untouched(std::size_t bytes);

template <class T>
class HostArray {
public:
    explicit HostArray(std::size_t size)
        : data_(static_cast<T*>(allocate_untouched(size * sizeof(T)))), size_(size) {}

    T* data() const { return data_.get(); }
    std::size_t size() const { return size_; }
    T& operator[](std::size_t index) const { return data_.get()[index]; }

private:
    struct Free {
        void operator()(T* data) const { std::free(data); }
    };
    std::unique_ptr<T, Free> data_;
    std::size_t size_;
};

// Calls body(begin, end) once on each thread. Shares are whole multiples of 512 elements, so
// that they are aligned for any vector width, and are the same in every call with this `size`.
template <class Body>
void for_each_share(std::size_t size, Body body) {
    constexpr std::size_t grain = 512;
    const std::size_t grains = (size + grain - 1) / grain;
#pragma omp parallel
    {
        const std::size_t thread = omp_get_thread_num(), threads = omp_get_num_threads();
        body(std::min(size, grains * thread / threads * grain),
             std::min(size, grains * (thread + 1) / threads * grain));
    }
}

template <class T, class ValueAt>
void fill_host(T* data, std::size_t size, ValueAt value_at) {
    for_each_share(size, [=](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) data[i] = value_at(i);
    });
}

template <class ErrorAt>
double largest_on_host(std::size_t size, ErrorAt error_at) {
    double largest = 0;
#pragma omp parallel for simd schedule(static) reduction(max : largest)
    for (std::size_t i = 0; i < size; ++i) largest = std::max<double>(largest, error_at(i));
    return largest;
}

}  // namespace shakedown
