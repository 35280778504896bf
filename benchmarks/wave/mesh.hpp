// One rank's part of a periodic box of distorted hexahedra, whose sides are about 1 long.
// Only the set-up and the check know that it is a box; the back ends see lists of points.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "element.hpp"

namespace wave {

using Triple = std::array<int, 3>;
using Vector = std::array<double, 3>;

// The box of exactly that many elements that is nearest to a cube, longest side first.
Triple box_of(std::int64_t elements);

inline Triple node_at(int node) { return {node % side, node / side % side, node / plane_nodes}; }

struct Geometry {
    Vector position;
    std::array<Vector, 3> metric;  // as in Properties
    double volume;                 // the Jacobian, times the weight of the quadrature
};

// A cell is an element's place in the rank's part, and a site is a point's: `degree` to a cell.
// Element e owns the points from 64 e on. Then come the ghosts, which other ranks own.
class Mesh {
public:
    Mesh(Triple whole, Triple parts, Triple part, std::uint64_t seed);

    const Triple& whole() const { return whole_; }
    int elements() const { return cells_.size(); }
    int outer_elements() const { return outer_; }  // the first ones; no other touches another rank
    int owned_points() const { return points_an_element * elements(); }
    int points() const { return owned_points() + ghosts_.size(); }

    int point_of(int element, int node) const;
    Geometry geometry_of(int element, int node) const;

    Vector position_of(int point) const;
    double volume_of(int point) const;  // from all the elements around it, on any rank
    std::int64_t global_number_of(int point) const;
    // Along each axis, -1 or 1 if the rank on that side has the point too, or else 0.
    Triple sides_sharing(int point) const;

private:
    void order_elements();
    void list_ghosts();
    void displace_vertices(std::uint64_t seed);
    int cell_index(const Triple& cell) const;
    Triple site_of(int point) const;
    Geometry geometry_at(const Triple& cell, const Triple& node) const;

    Triple whole_, origin_, size_;
    std::array<bool, 3> cut_;  // among ranks; along another axis, the part wraps around by itself
    std::vector<Triple> cells_;
    int outer_ = 0;
    std::vector<int> element_in_cell_;
    std::vector<Triple> ghosts_;    // sorted
    std::vector<Vector> vertices_;  // of the part, and of one more layer of cells around it
};

}  // namespace wave
