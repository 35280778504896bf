// The back end on CPU threads. gpu.cu has the same members, and the simulation uses no others.
// A back end may queue its loops and copies; they run in order, and wait() sees them done.
#pragma once

#include <numeric>

#include "forces.hpp"
#include "shakedown/host.hpp"

namespace md {

class HostBackend {
public:
    template <class T>
    using Array = shakedown::HostArray<T>;
    using Staging = Array<char>;  // host memory for messages

    static constexpr bool branches_are_guessed = true;

    template <class Body>
    void for_each(int size, Body body) {
#pragma omp parallel for schedule(static) firstprivate(body)
        for (int i = 0; i < size; ++i) body(i);
    }

    void find_forces(int atoms, Pairs pairs, Vector* forces) {
        for_each(atoms, [=](int i) { forces[i] = pairs.force<1>(i, 0); });
    }

    // Lets it choose among its ways to find the forces, by timing `find`.
    void tune_forces(shakedown::Case&, const shakedown::Step& /*find*/) {}

    // Waits for the result, and adds in the same order every time.
    template <class Term>
    Sums sum(int size, Term term) {
        std::vector<Sums> parts(omp_get_max_threads());
#pragma omp parallel firstprivate(term)
        {
            Sums part{};
#pragma omp for schedule(static) nowait
            for (int i = 0; i < size; ++i) part = part + term(i);
            parts[omp_get_thread_num()] = part;
        }
        return std::accumulate(parts.begin(), parts.end(), Sums{});
    }

    // Each of the size + 1 starts is the sum of the counts before it.
    void scan(const int* counts, int size, int* starts) {
        starts[0] = 0;
        std::partial_sum(counts, counts + size, starts + 1);
    }

    // Either array may be the host's.
    template <class T>
    void copy(T* to, const T* from, std::size_t size) {
        if (size * sizeof(T) < 1 << 16) {
            std::copy_n(from, size, to);
        } else {
            shakedown::fill_host(to, size, [from](std::size_t i) { return from[i]; });
        }
    }

    void wait() {}
};

}  // namespace md
