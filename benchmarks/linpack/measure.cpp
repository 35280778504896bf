#include <algorithm>
#include <climits>
#include <cstdio>

#include "solver.hpp"

using namespace shakedown;

namespace {

// Below this many operations a rank, a solve is a step like any other benchmark's.
constexpr double long_solve = 1e9;

int count(const Case& run, const std::string& name) {
    const std::int64_t value = run.integer(name);
    if (value < 1 || value > INT_MAX / 4) {
        throw std::runtime_error("the parameter '" + name + "' must be from 1 to " +
                                 std::to_string(INT_MAX / 4));
    }
    return value;
}

// HPL's test. The ranks share the rows evenly, so it rests on nothing that the solver uses.
double scaled_residual(Backend& backend, const System& system, const std::vector<double>& x) {
    const std::int64_t n = system.n;
    const int first = n * world::rank() / world::size(),
              end = n * (world::rank() + 1) / world::size();
    double residual = 0, norm_a = 0, norm_x = 0, norm_b = 0;
    for (const RowSums& row : backend.row_sums(system, first, end - first, x)) {
        residual = std::max(residual, row.residual);
        norm_a = std::max(norm_a, row.magnitude);
    }
    for (int i = 0; i < n; ++i) {
        norm_x = std::max(norm_x, deviation(x[i], 0));
        norm_b = std::max(norm_b, std::abs(system.at(i, n)));
    }
    residual = world::max(residual);
    return deviation(residual / (0x1p-53 * (world::max(norm_a) * norm_x + norm_b) * n), 0);
}

std::vector<double> timed_solve(Solver& solver, SummingClock& clock) {
    world::count_in_profile(false);
    solver.generate();
    world::barrier();
    world::count_in_profile(true);
    WallClock wall;
    wall.start();
    std::vector<double> x = solver.solve();
    clock.add(wall.stop());
    return x;
}

// To the launch's log rather than its results, since the counts vary with the pivots.
void print_traffic(const Traffic& traffic) {
    int rank = 0;
    for (const std::string& text : world::gather(traffic.text())) {
        std::printf("Traffic of rank %d: %s\n", rank++, text.c_str());
    }
    std::fflush(stdout);
}

}  // namespace

int panel_width(const Case& run) { return std::min(count(run, "n"), count(run, "nb")); }

std::string solver_name(const Case& run) {
    return run.has("solver") ? run.text("solver") : "shakedown";
}

Tuning tuning_of(Case& run, int default_chunk) {
    const Tuning tuning{run.has("chunk") ? count(run, "chunk") : default_chunk,
                        !run.has("look_ahead") || run.text("look_ahead") != "off"};
    run.note("chunk", tuning.chunk);
    return tuning;
}

void measure(
    Case& run, Backend& backend,
    const std::function<std::unique_ptr<Solver>(const Grid&, const System&)>& make_solver) {
    const int n = count(run, "n"), nb = panel_width(run);
    const int p = count(run, "p"), q = count(run, "q");
    if (std::int64_t{p} * q != world::size()) {
        throw std::runtime_error("p × q must be the number of ranks, which is " +
                                 std::to_string(world::size()));
    }
    if ((n / std::min(p, q) + 3.0 * nb + 32) * nb > INT_MAX) {
        throw Unsupported("a rank's part of a panel is too large for MPI's 32-bit counts");
    }
    run.note("solver", solver_name(run));

    const Grid grid(nb, p, q);
    const System system{n, run.seed(0)};
    const std::unique_ptr<Solver> solver = make_solver(grid, system);
    // Solves normally agree to the last bit, and every one that does not is checked.
    std::vector<std::vector<double>> solutions;
    SummingClock clock;
    const Step solve = [&] {
        std::vector<double> x = timed_solve(*solver, clock);
        if (solutions.empty() || x != solutions.back()) solutions.push_back(std::move(x));
    };

    Timings timings;
    if (system.operations() < long_solve * world::size()) {
        timings = run.time(clock, solve);
    } else {
        const int small_n = std::min<std::int64_t>(n / 4, std::int64_t{3} * nb * std::max(p, q));
        const std::unique_ptr<Solver> small = make_solver(grid, {small_n, run.seed(1)});
        timings = sample_long(clock, solve, [&] { timed_solve(*small, clock); }, run.rules());
    }
    run.report_giga_rate("rate", system.operations(), timings);
    run.report_seconds("elapsed", timings);
    if (world::size() > 1 && solver->traffic()) print_traffic(*solver->traffic());

    double worst = 0;
    for (const auto& x : solutions) worst = std::max(worst, scaled_residual(backend, system, x));
    run.verify("scaled residual", worst, 16);
}
