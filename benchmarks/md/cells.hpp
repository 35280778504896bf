// The cell list: a counting sort of a rank's atoms, whose result does not depend on their order.
#pragma once

#include "migration.hpp"

namespace md {

// Orders a cell's atoms along a Z-curve, so that an atom's neighbours come in runs; then by id.
SHAKEDOWN_ANYWHERE inline std::int64_t sorting_key(const Region& region, const Position& position) {
    std::int64_t curve = 0;
    for (int axis = 0; axis < 3; ++axis) {
        const int quarter = static_cast<int>(4 * region.in_cells(position, axis));
        curve |= ((quarter & 1) | (quarter & 2) << 2) << axis;
    }
    return curve << 56 | position.id;
}

struct ChooseCell {
    Region region;
    Unsorted atoms;
    int* counts;
    Ticket* tickets;

    SHAKEDOWN_ANYWHERE void operator()(int i) const {
        if (atoms.left(i)) return;
        const Position at = atoms.position(i);
        const int cell = region.own_cell(region.cell_along(at, 0), region.cell_along(at, 1),
                                         region.cell_along(at, 2));
        tickets[i] = {cell, take_ticket(counts + cell)};
    }
};

struct FileKey {
    Region region;
    Unsorted atoms;
    const Ticket* tickets;
    const int* starts;
    std::int64_t* keys;

    SHAKEDOWN_ANYWHERE void operator()(int i) const {
        if (atoms.left(i)) return;
        const Ticket ticket = tickets[i];
        keys[starts[ticket.destination] + ticket.place] = sorting_key(region, atoms.position(i));
    }
};

struct MoveToPlace {
    Unsorted atoms;
    const Ticket* tickets;
    const int* starts;
    const std::int64_t* keys;
    Position* positions;
    Vector* velocities;

    SHAKEDOWN_ANYWHERE void operator()(int i) const {
        if (atoms.left(i)) return;
        const Ticket ticket = tickets[i];
        const int first = starts[ticket.destination], end = starts[ticket.destination + 1];
        const std::int64_t key = keys[first + ticket.place];
        int place = first;
        for (int other = first; other < end; ++other) place += keys[other] < key;
        positions[place] = atoms.position(i);
        velocities[place] = atoms.velocity(i);
    }
};

// The rank's own cells come first, and then the ghost cells; so do their atoms.
template <class Backend>
class Cells {
public:
    Cells(Backend& backend, const Region& region) : backend_(backend), region_(region) {
        counts_.room_for(region.padded_cells());
        starts_.room_for(region.padded_cells() + 1);
    }

    int* counts() const { return counts_.data(); }
    const int* starts() const { return starts_.data(); }

    void count_own(const Unsorted& atoms) {
        backend_.for_each(region_.own_cells(), Clear{counts()});
        backend_.for_each(atoms.size,
                          ChooseCell{region_, atoms, counts(), tickets_.room_for(atoms.size)});
    }

    // Once the ghost cells have their counts too.
    void find_starts() { backend_.scan(counts(), region_.padded_cells(), starts_.data()); }

    void sort(const Unsorted& atoms, Position* positions, Vector* velocities) {
        const Ticket* tickets = tickets_.data();
        std::int64_t* keys = keys_.room_for(atoms.size);
        backend_.for_each(atoms.size, FileKey{region_, atoms, tickets, starts(), keys});
        backend_.for_each(atoms.size,
                          MoveToPlace{atoms, tickets, starts(), keys, positions, velocities});
    }

private:
    Backend& backend_;
    Region region_;
    Buffer<Backend, int> counts_{backend_}, starts_{backend_};
    Buffer<Backend, Ticket> tickets_{backend_};
    Buffer<Backend, std::int64_t> keys_{backend_};
};

}  // namespace md
