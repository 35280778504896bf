// Device memory that is sent or received: directly where it can be, or else through a host copy.
#pragma once

#include "backend.hpp"

class MessageBuffer {
public:
    // One that never `travels` needs no host copy.
    MessageBuffer(Backend& backend, std::size_t size, bool travels = true)
        : backend_(backend), device_(backend.allocate<double>(Place::device, size)) {
        if (travels && backend.route() == Route::staged) {
            staged_ = backend.allocate<double>(Place::host, size);
        }
    }

    double* on_device() const { return device_.get(); }
    double* for_messages() const { return staged_ ? staged_.get() : device_.get(); }

    // MPI knows nothing of the queues, so their work on the buffer must be over when it is called.
    void before_sending(std::size_t first, std::size_t count) const {
        if (staged_)
            backend_.copy(for_messages() + first, on_device() + first, count * sizeof(double));
        backend_.drain(Queue::urgent);
    }
    void before_receiving() const { backend_.drain(Queue::urgent); }
    void after_receiving(std::size_t first, std::size_t count) const {
        if (staged_)
            backend_.copy(on_device() + first, for_messages() + first, count * sizeof(double));
    }

private:
    Backend& backend_;
    std::shared_ptr<double[]> device_, staged_;
};
