// One rank's part of the grid. Only the generator and the checks know of it; the solvers do not.
#pragma once

#include "loops.hpp"
#include "shakedown/halo.hpp"

namespace cg {

struct Point {
    int x, y, z;

    SHAKEDOWN_ANYWHERE Point operator+(Point other) const {
        return {x + other.x, y + other.y, z + other.z};
    }

    // The next three take the point as the size of a block, whose points count along x first.
    SHAKEDOWN_ANYWHERE int volume() const { return x * y * z; }
    SHAKEDOWN_ANYWHERE Point point_at(int i) const { return {i % x, i / x % y, i / (x * y)}; }
    SHAKEDOWN_ANYWHERE int index_of(Point at) const { return (at.z * y + at.y) * x + at.x; }
};

// To a point's neighbours and to itself; likewise from a box to the boxes around it.
constexpr int directions = 27, no_direction = 13;

SHAKEDOWN_ANYWHERE inline Point step_in(int direction) {
    return Point{3, 3, 3}.point_at(direction) + Point{-1, -1, -1};
}

// A vector holds the box's own points, then ghosts: the neighbouring ranks' points that touch it.
struct Box {
    Point size, origin, whole;
    int ghosts = 0;
    int first_ghost[directions];  // among the ghosts; -1 where there is no neighbour
    int ranks[directions];

    Box(Point local, const shakedown::RankGrid& grid)
        : size(local),
          origin{local.x * grid.position[0], local.y * grid.position[1],
                 local.z * grid.position[2]},
          whole{local.x * grid.shape[0], local.y * grid.shape[1], local.z * grid.shape[2]} {
        for (int direction = 0; direction < directions; ++direction) {
            const Point step = step_in(direction);
            ranks[direction] = grid.neighbour({step.x, step.y, step.z});
            const bool linked = direction != no_direction && ranks[direction] != MPI_PROC_NULL;
            first_ghost[direction] = linked ? ghosts : -1;
            if (linked) ghosts += rim(step).volume();
        }
    }

    // The size of the face, edge or corner on that side.
    SHAKEDOWN_ANYWHERE Point rim(Point side) const {
        return {side.x ? 1 : size.x, side.y ? 1 : size.y, side.z ? 1 : size.z};
    }

    // The row of the i-th point of that rim.
    SHAKEDOWN_ANYWHERE int row_on_rim(Point side, int i) const {
        const Point corner{side.x > 0 ? size.x - 1 : 0, side.y > 0 ? size.y - 1 : 0,
                           side.z > 0 ? size.z - 1 : 0};
        return size.index_of(corner + rim(side).point_at(i));
    }

    // Of a point in the box or next to it; -1 outside the whole grid.
    SHAKEDOWN_ANYWHERE int column_of(Point at) const {
        const Point side{(at.x >= size.x) - (at.x < 0), (at.y >= size.y) - (at.y < 0),
                         (at.z >= size.z) - (at.z < 0)};
        const int direction = Point{3, 3, 3}.index_of(side + Point{1, 1, 1});
        if (direction == no_direction) return size.index_of(at);
        if (first_ghost[direction] < 0) return -1;
        const Point on_rim{side.x ? 0 : at.x, side.y ? 0 : at.y, side.z ? 0 : at.z};
        return size.volume() + first_ghost[direction] + rim(side).index_of(on_rim);
    }

    // A point's number in the whole grid; -1 outside it.
    SHAKEDOWN_ANYWHERE std::int64_t global_index(Point at) const {
        const Point there = origin + at;
        const bool inside = there.x >= 0 && there.x < whole.x && there.y >= 0 &&
                            there.y < whole.y && there.z >= 0 && there.z < whole.z;
        return inside ? (std::int64_t{there.z} * whole.y + there.y) * whole.x + there.x : -1;
    }
};

}  // namespace cg
