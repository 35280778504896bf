// What a back end is given: one rank's mesh and medium, and the points that it shares.
#pragma once

#include "mesh.hpp"
#include "plane_waves.hpp"
#include "shakedown/halo.hpp"
#include "shared_points.hpp"

namespace wave {

struct PointAtStart {
    float displacement[3];
    float momentum[3];     // half a step earlier; 0 for a ghost
    float step_over_mass;  // 0 for a shared point, which is moved apart from the rest
};

struct Model {
    Model(const Triple& whole, const shakedown::RankGrid& grid, std::uint64_t seed);

    Properties<float> properties_of(int element, int node) const;
    PointAtStart start_of(int point) const;

    Mesh mesh;
    PlaneWaves waves;

    std::vector<shakedown::HaloLink> links;  // of three floats for each point
    std::vector<int> sent_points;            // link after link; the same points arrive
    std::vector<SharedPoint> shared_points;
    std::vector<int> parts;
};

}  // namespace wave
