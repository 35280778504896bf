// The pieces of a time step, which a processor or a GPU carries out in the order of the calls.
#pragma once

#include <memory>

#include "model.hpp"
#include "shakedown/case.hpp"

namespace wave {

enum class Elements { outer, inner };

class Backend {
public:
    virtual ~Backend() = default;

    virtual void restart() = 0;  // from the state at the start

    // Adds the elements' impulses straight to the momentum, which saves a pass over the forces.
    virtual void push(Elements which) = 0;
    virtual void send_shared_points() = 0;
    virtual void move_unshared_points() = 0;
    virtual void move_shared_points() = 0;  // once the other ranks' parts have arrived

    virtual void wait() = 0;  // until all that has been done

    virtual void keep_displacement() = 0;                // through later steps and restarts
    virtual std::vector<float> kept_displacement() = 0;  // x, y and z of each owned point in turn

    // For a back end with several versions of a kernel, of which the fastest is then used.
    virtual int kernels() const { return 1; }
    virtual void use_kernel(int) {}

    virtual void record_route() const {}  // that the messages took
};

// Each program defines this.
std::unique_ptr<Backend> make_backend(shakedown::Case& run, const Model& model);

}  // namespace wave
