// Brings the neighbouring ranks' values to the end of a vector.
#pragma once

#include "loops.hpp"
#include "shakedown/halo.hpp"

namespace cg {

template <class Backend>
class Ghosts {
public:
    Ghosts(Backend& backend, int count, std::vector<shakedown::HaloLink> links)
        : backend_(backend),
          count_(count),
          staged_(backend.stages_messages()),
          exchange_(std::move(links)),
          packed_(count),
          staging_(staged_ ? 2 * count + 1 : 1) {}

    int count() const { return count_; }

    // Sends values[sent[…]]. Until finish(), loops may run that leave `ghosts` alone.
    void start(const int* sent, const double* values, double* ghosts) {
        if (count_ == 0) return;
        ghosts_ = ghosts;
        gather(backend_, count_, sent, values, packed_.data());
        if (staged_) backend_.copy(staging_.data(), packed_.data(), count_);
        backend_.wait();  // for those, and for whatever still reads the previous ghosts
        exchange_.start(staged_ ? staging_.data() : packed_.data(),
                        staged_ ? staging_.data() + count_ : ghosts, MPI_DOUBLE);
    }

    void finish() {
        if (count_ == 0) return;
        exchange_.finish();
        if (staged_) backend_.copy(ghosts_, staging_.data() + count_, count_);
    }

    void update(const int* sent, const double* values, double* ghosts) {
        start(sent, values, ghosts);
        finish();
    }

private:
    Backend& backend_;
    int count_;
    bool staged_;
    shakedown::HaloExchange exchange_;
    Array<Backend, double> packed_;
    typename Backend::Staging staging_;  // what leaves, then what arrives
    double* ghosts_ = nullptr;
};

}  // namespace cg
