#include "check.hpp"
#include "shakedown/blas.hpp"
#include "shakedown/host.hpp"

using namespace shakedown;

namespace {

// From this many operations a thread, one product takes a tenth of a second or more.
constexpr double long_product = 1e10;

template <class T>
std::vector<double> times(const HostArray<T>& matrix, Storage storage,
                          const std::vector<double>& x) {
    const std::size_t n = x.size();
    std::vector<double> product(n);
    for_each_share(n, [&](std::size_t begin, std::size_t end) {
        for (std::size_t column = 0; column < n; ++column) {
            for (std::size_t row = begin; row < end; ++row) {
                product[row] += matrix[storage.at(row, column)] * x[column];
            }
        }
    });
    return product;
}

template <class T, class Gemm>
void measure(Case& run, Gemm gemm, Rounding rounding) {
    const int n = run.integer("n");
    const std::size_t elements = std::size_t(n) * n;
    const HostArray<T> a(elements), b(elements), c(elements);
    fill_host(a.data(), elements, [seed = run.seed(0)](auto i) { return random_signed(seed, i); });
    fill_host(b.data(), elements, [seed = run.seed(1)](auto i) { return random_signed(seed, i); });
    fill_host(c.data(), elements, [](auto) { return NAN; });

    const T one = 1, zero = 0;
    WallClock clock;
    const auto of_depth = [&](int k) -> Step {
        return [&, k] {
            gemm("N", "N", &n, &n, &k, &one, a.data(), &n, b.data(), &n, &zero, c.data(), &n);
        };
    };
    const Shape shape{std::size_t(n), std::size_t(n), std::size_t(n)};
    const bool is_long = shape.operations() >= long_product * omp_get_max_threads();
    const Timings timings = is_long ? sample_long(clock, of_depth(n), of_depth(n / 16), run.rules())
                                    : run.time(clock, of_depth(n));
    run.report_giga_rate("rate", shape.operations(), timings);
    verify_product(run, shape, a, b, c, times<T>, rounding);
}

}  // namespace

void benchmark(Case& run) {
    prepare_blas(run);
    const std::string& precision = run.text("precision");
    if (precision == "fp64") {
        measure<double>(run, dgemm_, fp64_rounding);
    } else if (precision == "fp32") {
        measure<float>(run, sgemm_, fp32_rounding);
    } else {
        throw Unsupported("BLAS has no " + precision + " product");
    }
}
