// Atoms, and arrays of them on any back end. host_backend.hpp says what a back end provides.
//
// The work on one atom is a struct of plain pointers with a call operator, which either back end
// can run. The classes own the arrays, and say in what order that work is done.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "shakedown/random.hpp"

namespace md {

struct Vector {
    double along[3];
};

// One 32-byte sector of a GPU's cache, since neighbours are read from all over the array.
struct alignas(32) Position {
    double along[3];
    std::int64_t id;
};

struct Atom {
    Position position;
    Vector velocity;
};

// What one pass over the atoms can add up.
struct Sums {
    static constexpr int count = 4;
    double of[count];

    SHAKEDOWN_ANYWHERE Sums operator+(const Sums& other) const {
        return {
            {of[0] + other.of[0], of[1] + other.of[1], of[2] + other.of[2], of[3] + other.of[3]}};
    }
};

SHAKEDOWN_ANYWHERE inline double square(double value) { return value * value; }

SHAKEDOWN_ANYWHERE inline Position shifted(Position position, const Vector& shift) {
    for (int axis = 0; axis < 3; ++axis) position.along[axis] += shift.along[axis];
    return position;
}

// Returns a number that no other caller gets from this counter.
SHAKEDOWN_ANYWHERE inline int take_ticket(int* counter) {
#ifdef __CUDA_ARCH__
    return atomicAdd(counter, 1);
#else
    return __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
#endif
}

struct Clear {
    int* values;
    SHAKEDOWN_ANYWHERE void operator()(int i) const { values[i] = 0; }
};

// An array that grows when it must, and then forgets what it held.
template <class Backend, class T, class Array = typename Backend::template Array<T>>
class Buffer {
public:
    explicit Buffer(Backend& backend) : backend_(&backend) {}
    Buffer(Backend& backend, const std::vector<T>& values) : backend_(&backend) {
        backend.copy(room_for(values.size()), values.data(), values.size());
        backend.wait();
    }

    T* data() const { return array_ ? array_->data() : nullptr; }

    T* room_for(std::size_t size) {
        if (size >= capacity_) {
            backend_->wait();  // queued work may still use the old one
            capacity_ = size + size / 16 + 256;
            array_.emplace(capacity_);
        }
        return data();
    }

    std::vector<T> to_host(std::size_t size) const {
        std::vector<T> values(size);
        backend_->copy(values.data(), data(), size);
        backend_->wait();
        return values;
    }

private:
    Backend* backend_;
    std::optional<Array> array_;
    std::size_t capacity_ = 0;
};

}  // namespace md
