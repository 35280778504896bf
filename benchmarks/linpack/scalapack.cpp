// The library's own solver, pdgesv, as a baseline.
#include <algorithm>
#include <array>
#include <climits>

#include "solver.hpp"

extern "C" {
void Cblacs_get(int, int, int*);
void Cblacs_gridinit(int*, const char*, int, int);
void Cblacs_gridexit(int);
void pdgesv_(const int*, const int*, double*, const int*, const int*, const int*, int*, double*,
             const int*, const int*, const int*, int*);
}

namespace {

class Scalapack : public Solver {
public:
    Scalapack(Backend& backend, const Grid& grid, const System& system)
        : backend_(backend),
          grid_(grid),
          system_(system),
          a_{nullptr, grid.columns.before(system.n), grid.rows.before(system.n),
             stride_for(grid.rows.before(system.n))},
          memory_(backend.allocate<double>(Place::device, a_.size())),
          b_(a_.stride),
          pivots_(a_.length + grid.nb()) {
        a_.data = memory_.get();
        Cblacs_get(0, 0, &context_);
        Cblacs_gridinit(&context_, "Row", grid.rows.parts, grid.columns.parts);
    }
    ~Scalapack() override { Cblacs_gridexit(context_); }

    void generate() override {
        backend_.generate(a_, {system_, grid_.rows, grid_.columns, false});
        for (int i = 0; i < a_.length; ++i) b_[i] = system_.at(grid_.rows.global(i), system_.n);
    }

    std::vector<double> solve() override {
        const int n = system_.n, one = 1;
        int info = 0;
        pdgesv_(&n, &one, a_.data, &one, &one, descriptor(n).data(), pivots_.data(), b_.data(),
                &one, &one, descriptor(1).data(), &info);
        if (info < 0) throw std::runtime_error("pdgesv refused argument " + std::to_string(-info));
        std::vector<double> x(n);
        if (grid_.columns.part == 0) {
            for (int i = 0; i < a_.length; ++i) x[grid_.rows.global(i)] = b_[i];
        }
        MPI_Allreduce(MPI_IN_PLACE, x.data(), n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        return x;
    }

private:
    std::array<int, 9> descriptor(int columns) const {
        constexpr int dense = 1;
        return {dense, context_, system_.n, columns, grid_.nb(), grid_.nb(), 0, 0, a_.stride};
    }

    Backend& backend_;
    const Grid& grid_;
    System system_;
    Block a_;
    std::shared_ptr<double[]> memory_;
    std::vector<double> b_;
    std::vector<int> pivots_;
    int context_ = 0;
};

}  // namespace

std::unique_ptr<Solver> scalapack_solver(Backend& backend, const Grid& grid, const System& system) {
    const double rows = stride_for(grid.rows.seen_by(0).before(system.n));
    if (rows * grid.columns.seen_by(0).before(system.n) > INT_MAX) {
        throw shakedown::Unsupported(
            "ScaLAPACK's 32-bit indices reach only 16 GiB a rank; use more ranks or a smaller n");
    }
    return std::make_unique<Scalapack>(backend, grid, system);
}
