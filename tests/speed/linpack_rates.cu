// Times the solver's own calls on one GPU, each alone, for linpack_model.py. From the project's
// root:
//   L=benchmarks/linpack
//   nvcc -O3 -std=c++20 -arch=native --expt-relaxed-constexpr -I$L -Iharness/include
//       tests/speed/linpack_rates.cu $L/{gpu_kernels.cu,strip.cu,no_nccl.cpp}
//       harness/src/device_gpu.cpp -lcublas -lcusolver
#include <chrono>
#include <cstdio>

#include "gpu_backend.hpp"

constexpr int nb = 1024, chunk = 16384, tallest = 92160;

struct Timer {
    GpuBackend& backend;

    // The mean, which includes the dips of the power limit. `before` is left off the clock.
    double seconds(double least, auto call, auto before) const {
        std::chrono::duration<double> spent{};
        int calls = 0;
        for (bool is_warm = false; spent.count() < least; is_warm = true) {
            before();
            backend.drain(Queue::urgent);
            const auto start = std::chrono::steady_clock::now();
            call();
            backend.drain(Queue::urgent);
            if (is_warm) spent += std::chrono::steady_clock::now() - start;
            calls += is_warm;
        }
        return spent.count() / calls;
    }
};

int main() {
    GpuBackend backend(Route::staged, nb);
    const Timer timer{backend};
    const Axis whole{nb, 1, 0};
    std::vector<std::shared_ptr<double[]>> memory;
    const auto refill = [&](Block block) {
        backend.generate(block, {{tallest, 1}, whole, whole, true});
    };
    const auto random = [&](int lines, int length) {
        Block block{nullptr, lines, length, stride_for(length)};
        block.data =
            memory.emplace_back(backend.allocate<double>(Place::device, block.size())).get();
        refill(block);
        return block;
    };
    const Block l = random(nb, tallest), u = random(nb, chunk), a = random(tallest / 2, chunk);

    const auto product = [&] {
        backend.subtract_product(Queue::urgent, a, l.slice(0, a.lines), u);
    };
    const double operations = 2e-12 * a.lines * chunk * nb;
    std::printf("product: %.1f TFLOP/s\n", operations / timer.seconds(3, product, [] {}));

    for (const int rows : {2 * nb, 16384, tallest / 2, tallest}) {
        const Block panel = l.slice(0, rows);
        const double seconds =
            timer.seconds(0.2, [&] { backend.factor(panel); }, [&] { refill(panel); });
        std::printf("panel of %d rows: %.2f ms\n", rows, 1e3 * seconds);
    }

    const Block square = l.slice(0, nb), below = l.slice(nb, tallest / 2);
    const auto print_rate = [&](const char* name, Block solved, auto call) {
        const double seconds = timer.seconds(0.2, call, [&] { refill(solved); });
        std::printf("%s: %.1f TFLOP/s\n", name, 1e-12 * solved.length * nb * nb / seconds);
    };
    const auto prepare = [&] { backend.prepare_lower(square); };
    std::printf("inverting: %.2f ms\n", 1e3 * timer.seconds(0.1, prepare, [] {}));
    print_rate("solving for U", u, [&] { backend.solve_lower(square, u); });
    print_rate("solving for L", below, [&] { backend.divide_by_upper(square, below); });
}
