// The ways to solve the system, and how any of them is timed and checked.
#pragma once

#include "panel.hpp"

class Solver {
public:
    virtual ~Solver() = default;
    // Writes the system into the solver's memory, where a solve destroys it.
    virtual void generate() = 0;
    // Returns x, on every rank, once all the work is over.
    virtual std::vector<double> solve() = 0;
    // Of the last solve, unless a library sends the messages.
    virtual const Traffic* traffic() const { return nullptr; }
};

struct Tuning {
    int chunk;        // how many blocks of columns one matrix product updates
    bool look_ahead;  // whether the next panel is factored while this one is applied
};

std::unique_ptr<Solver> block_cyclic_solver(Backend& backend, const Grid& grid,
                                            const System& system, SpreadFactoring factoring,
                                            Tuning tuning);
std::unique_ptr<Solver> scalapack_solver(Backend& backend, const Grid& grid, const System& system);

// These four read the case's parameters.
int panel_width(const shakedown::Case& run);
std::string solver_name(const shakedown::Case& run);
Tuning tuning_of(shakedown::Case& run, int default_chunk);
void measure(shakedown::Case& run, Backend& backend,
             const std::function<std::unique_ptr<Solver>(const Grid&, const System&)>& make_solver);
