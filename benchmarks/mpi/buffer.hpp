// The memory that messages leave from and arrive in. cpu.cpp and gpu.cpp each provide one kind.
#pragma once

#include <memory>
#include <vector>

#include "shakedown/case.hpp"

class Buffer {
public:
    virtual ~Buffer() = default;

    virtual void* data() = 0;  // what MPI is given
    // Staged buffers copy here, on the clock: once for every message.
    virtual void before_sending() {}
    virtual void after_receiving() {}

    // The data's real home, off the clock.
    virtual void write(const std::vector<unsigned char>& bytes) = 0;
    virtual std::vector<unsigned char> read() = 0;
};

std::unique_ptr<Buffer> make_buffer(shakedown::Case& run, std::size_t bytes);
