// The back end on CPU threads. gpu.cu has the same members, and the solver uses no others.
// A back end may queue its loops and copies; they run in order, and wait() sees them done.
#pragma once

#include <numeric>

#include "loops.hpp"
#include "shakedown/host.hpp"

namespace cg {

class HostBackend {
public:
    template <class T>
    class Array {
    public:
        explicit Array(std::size_t size) : data_(static_cast<T*>(allocate(size * sizeof(T)))) {}
        T* data() const { return data_.get(); }

    private:
        // Most arrays are small, and each would otherwise hold a huge page.
        static void* allocate(std::size_t bytes) {
            return bytes < 4 << 20 ? std::malloc(bytes) : shakedown::allocate_untouched(bytes);
        }
        struct Free {
            void operator()(T* data) const { std::free(data); }
        };
        std::unique_ptr<T, Free> data_;
    };
    using Staging = Array<double>;  // host memory for messages

    // Rows that are worked in step, and whose entries are therefore interleaved.
    static constexpr int lanes = 1;

    // Whether loops keep their order, so that Gauss–Seidel can keep the reference's.
    bool sequential() const { return threads_ == 1; }
    // How many calls of a loop's body it takes to fill the device; a multiple of `lanes`.
    int concurrency() const { return threads_; }
    // Whether messages must pass through Staging.
    bool stages_messages() const { return false; }

    template <class Body>
    void for_each(int begin, int end, Body body) {
        share(begin, end, [body](int first, int last) {
            for (int i = first; i < last; ++i) body(i);
        });
    }

    template <class Body>
    void for_each_backwards(int begin, int end, Body body) {
        share(begin, end, [body](int first, int last) {
            for (int i = last - 1; i >= first; --i) body(i);
        });
    }

    // Calls each term once, and adds them in the same order every time. One sum at a time.
    template <class Term>
    void start_sum(int size, Term term) {
        share(0, size, [term, sums = sums_.data()](int first, int last) {
            double sum = 0;
            for (int i = first; i < last; ++i) sum += term(i);
            sums[omp_get_thread_num()] = sum;
        });
    }
    double finish_sum() { return std::accumulate(sums_.begin(), sums_.end(), 0.0); }

    // Replaces each value by the sum of those before it.
    void scan(std::int64_t* values, int size) {
        std::int64_t sum = 0;
        for (int i = 0; i < size; ++i) sum += std::exchange(values[i], sum);
    }

    template <class T>
    void copy(T* to, const T* from, int size) {
        std::copy_n(from, size, to);
    }
    void wait() {}

private:
    template <class Loop>
    void share(int begin, int end, Loop loop) {
#pragma omp parallel firstprivate(loop)
        {
            const std::int64_t size = end - begin, thread = omp_get_thread_num();
            const int threads = omp_get_num_threads();
            loop(begin + size * thread / threads, begin + size * (thread + 1) / threads);
        }
    }

    int threads_ = omp_get_max_threads();
    std::vector<double> sums_ = std::vector<double>(threads_);
};

}  // namespace cg
