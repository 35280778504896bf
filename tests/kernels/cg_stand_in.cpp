// Takes the place of benchmarks/cg/cpu.cpp: the GPU's ordering, layout and messages, on the host.
// It is as unhelpful as a GPU may be. New memory holds NaN, nothing runs until somebody waits for
// it, and a loop's rows run in scrambled order.
#include <cstring>
#include <functional>

#include "shakedown/case.hpp"

// The tests plant mistakes in a copy of the sources, each behind this switch.
static std::string chosen_fault;
static bool fault(const char* name) { return !chosen_fault.empty() && chosen_fault == name; }

#include "host_backend.hpp"
#include "rating.hpp"

struct StandIn {
    static inline std::vector<std::function<void()>> queue;

    template <class T>
    struct Array {
        explicit Array(std::size_t size) : values(new T[size]) {
            std::memset(values.get(), 0xff, size * sizeof(T));
        }
        T* data() const { return values.get(); }

        struct Free {
            void operator()(T* data) const {
                wait();  // as cudaFree does
                delete[] data;
            }
        };
        std::unique_ptr<T, Free> values;
    };
    using Staging = Array<double>;
    static constexpr int lanes = 32;

    bool staged;
    double sum = 0;

    bool sequential() const { return false; }
    int concurrency() const { return 3 * lanes; }
    bool stages_messages() const { return staged; }

    void for_each(int begin, int end, std::function<void(int)> body) {
        queue.push_back([=] {
            for (int i = end - 1; i >= begin; i -= 2) body(i);
            for (int i = begin + (end - begin) % 2; i < end; i += 2) body(i);
        });
    }
    void for_each_backwards(int begin, int end, std::function<void(int)> body) {
        for_each(begin, end, body);
    }

    void start_sum(int size, std::function<double(int)> term) {
        for_each(0, size, [this, term](int i) { sum += term(i); });
    }
    double finish_sum() {
        wait();
        return std::exchange(sum, 0);
    }

    void scan(std::int64_t* values, int size) {
        queue.push_back([=] { cg::HostBackend().scan(values, size); });
    }

    template <class T>
    void copy(T* to, const T* from, int size) {
        queue.push_back([=] { std::copy_n(from, size, to); });
    }

    static void wait() {
        for (const auto& work : std::exchange(queue, {})) work();
    }
};

void benchmark(shakedown::Case& run) {
    chosen_fault = run.has("fault") ? run.text("fault") : "";
    StandIn backend{.staged = !run.has("direct")};
    cg::measure(run, backend);
}
