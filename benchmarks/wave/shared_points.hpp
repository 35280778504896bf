// The points on the faces between ranks. Each rank has a part of such a point's momentum.
#pragma once

#include <cstddef>

#include "element.hpp"

namespace wave {

// The state, wherever and however a back end keeps it.
struct Fields {
    float *displacement, *momentum;
    std::size_t point_stride, component_stride;

    SHAKEDOWN_ANYWHERE std::size_t at(int point, int component) const {
        return point * point_stride + component * component_stride;
    }
};

constexpr int own_part = -1;

struct SharedPoint {
    int point;
    int first_part, end_part;  // in the list of parts: each a place in the messages, or `own_part`
    float step_over_mass;
    bool owned;
};

struct PackMomentum {
    Fields fields;
    const int* sent_points;
    float* outgoing;

    SHAKEDOWN_ANYWHERE void operator()(int i) const {
        for (int c = 0; c < 3; ++c) {
            outgoing[3 * i + c] = fields.momentum[fields.at(sent_points[i], c)];
        }
    }
};

// Every rank adds the parts in the same order, so its copy of the point moves as the others do.
struct MoveSharedPoint {
    Fields fields;
    const SharedPoint* points;
    const int* parts;
    const float* incoming;

    SHAKEDOWN_ANYWHERE void operator()(int i) const {
        const SharedPoint shared = points[i];
        for (int c = 0; c < 3; ++c) {
            const std::size_t at = fields.at(shared.point, c);
            float sum = 0;
            for (int p = shared.first_part; p < shared.end_part; ++p) {
                sum += parts[p] == own_part ? fields.momentum[at] : incoming[3 * parts[p] + c];
            }
            fields.displacement[at] += shared.step_over_mass * sum;
            fields.momentum[at] = shared.owned ? sum : 0;
        }
    }
};

}  // namespace wave
