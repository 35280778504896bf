// Full neighbour lists. A pair is in both its atoms' lists, so no force is written by another
// thread, or sent back to another rank.
#pragma once

#include "domain.hpp"

namespace md {

struct Lists {
    int *entries, *lengths;
    int room;  // in each list

    SHAKEDOWN_ANYWHERE int* of(int i) const { return entries + static_cast<std::size_t>(i) * room; }
};

SHAKEDOWN_ANYWHERE inline double distance_squared(const Position& a, const Position& b) {
    return square(a.along[0] - b.along[0]) + square(a.along[1] - b.along[1]) +
           square(a.along[2] - b.along[2]);
}

// `eager` writes every candidate and keeps the near ones, which spares a CPU a wrong guess at a
// branch, and would cost a GPU a store.
template <bool eager>
struct FindNeighbours {
    Region region;
    const int *cell_numbers, *starts;
    const Position* positions;
    double reach_squared;
    Lists lists;
    int* overflows;

    SHAKEDOWN_ANYWHERE void operator()(int i) const {
        const Position own = positions[i];
        const int x = region.cell_along(own, 0), y = region.cell_along(own, 1),
                  z = region.cell_along(own, 2);
        const Gaps along_x = gaps(own, 0, x), along_y = gaps(own, 1, y), along_z = gaps(own, 2, z);
        int* const list = lists.of(i);
        const int room = lists.room;
        int length = 0;
        for (int near = 0; near < directions; ++near) {
            const int dx = near % 3 - 1, dy = near / 3 % 3 - 1, dz = near / 9 - 1;
            if (along_x.to(dx) + along_y.to(dy) + along_z.to(dz) > reach_squared) continue;
            const int cell = cell_numbers[region.padded_cell(x + dx, y + dy, z + dz)];
            for (int j = starts[cell], end = starts[cell + 1]; j < end; ++j) {
                const bool listed =
                    (distance_squared(own, positions[j]) < reach_squared) & (j != i);
                if ((eager || listed) && length < room) list[length] = j;
                length += listed;
            }
        }
        lists.lengths[i] = length;
        if (length > room) *overflows = 1;
    }

    // The squares of an atom's distances from the cells on either side of its own.
    struct Gaps {
        double below, above;
        SHAKEDOWN_ANYWHERE double to(int step) const {
            return step < 0 ? below : step > 0 ? above : 0;
        }
    };

    SHAKEDOWN_ANYWHERE Gaps gaps(const Position& own, int axis, int cell) const {
        const double within = region.in_cells(own, axis) - cell;
        const double width = 1 / region.cells_a_length[axis];
        return {square(within * width), square((1 - within) * width)};
    }
};

template <class Backend>
class Neighbours {
public:
    Neighbours(Backend& backend, const Region& region, const Setting& setting)
        : backend_(backend), region_(region), reach_(setting.reach()) {
        const double mean_length = setting.density * 4 / 3 * M_PI * std::pow(reach_, 3);
        room_ = room_step * (static_cast<int>(mean_length) / room_step + 1);
    }

    Lists lists() const { return {entries_.data(), lengths_.data(), room_}; }

    void find(const Position* positions, int atoms, const int* cell_numbers, const int* starts) {
        lengths_.room_for(atoms);
        for (;; room_ += room_step) {
            entries_.room_for(static_cast<std::size_t>(atoms) * room_);
            backend_.for_each(1, Clear{overflows_.room_for(1)});
            backend_.for_each(atoms, FindNeighbours<Backend::branches_are_guessed>{
                                         region_, cell_numbers, starts, positions, square(reach_),
                                         lists(), overflows_.data()});
            if (!overflows_.to_host(1)[0]) return;
        }
    }

private:
    static constexpr int room_step = 16;  // a line of a CPU's cache

    Backend& backend_;
    Region region_;
    double reach_;
    int room_;
    Buffer<Backend, int> entries_{backend_}, lengths_{backend_}, overflows_{backend_};
};

}  // namespace md
