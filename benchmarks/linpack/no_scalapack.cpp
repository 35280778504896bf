#include "solver.hpp"

std::unique_ptr<Solver> scalapack_solver(Backend&, const Grid&, const System&) {
    throw shakedown::Unsupported("the build found no ScaLAPACK that links with this MPI");
}
