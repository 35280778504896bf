// The spectral element: its Gauss-Lobatto-Legendre points, and the arithmetic at one of them.
#pragma once

#include "shakedown/random.hpp"

namespace wave {

constexpr int degree = 4, side = degree + 1;
constexpr int plane_nodes = side * side, element_nodes = side * plane_nodes;  // x counts fastest
// The rest of an element's nodes are on its upper faces, and belong to its neighbours.
constexpr int points_an_element = degree * degree * degree;

constexpr double gll_points[side] = {-1, -0.6546536707079771, 0, 0.6546536707079771, 1};
constexpr double gll_weights[side] = {1. / 10, 49. / 90, 32. / 45, 49. / 90, 1. / 10};

struct Slopes {
    float at[side][side];  // at point i, of the polynomial that is 1 at point j and 0 at the others
};

constexpr Slopes lagrange_slopes() {
    Slopes slopes{};
    for (int i = 0; i < side; ++i) {
        double sum = 0;
        for (int j = 0; j < side; ++j) {
            if (j == i) continue;
            double slope = 1 / (gll_points[j] - gll_points[i]);
            for (int m = 0; m < side; ++m) {
                if (m == i || m == j) continue;
                slope *= (gll_points[i] - gll_points[m]) / (gll_points[j] - gll_points[m]);
            }
            slopes.at[i][j] = slope;
            sum += slope;
        }
        slopes.at[i][i] = i == 0 || i == degree ? -sum : 0;
    }
    return slopes;
}

constexpr Slopes slopes = lagrange_slopes();

// What is stored for each node of each element. T is a float, or one for each of several elements.
template <class T>
struct Properties {
    T metric[3][3];  // the slope of the element's coordinate a along the direction d, at [a][d]
    T lambda, mu;    // Lamé's moduli, times the node's volume and the time step, negated
};

// Takes the slope of component c of the displacement along the element's coordinate a, at [c][a],
// and leaves there the flux of momentum.
template <class T>
SHAKEDOWN_ANYWHERE inline __attribute__((always_inline)) void slopes_to_fluxes(
    T (&values)[3][3], const Properties<T>& node) {
    const auto& m = node.metric;
    const auto gradient = [&](int c, int d) {
        return values[c][0] * m[0][d] + values[c][1] * m[1][d] + values[c][2] * m[2][d];
    };
    const T xx = gradient(0, 0), yy = gradient(1, 1), zz = gradient(2, 2);
    const T xy = node.mu * (gradient(0, 1) + gradient(1, 0));
    const T xz = node.mu * (gradient(0, 2) + gradient(2, 0));
    const T yz = node.mu * (gradient(1, 2) + gradient(2, 1));
    const T bulk = node.lambda * (xx + yy + zz), two_mu = node.mu + node.mu;
    const T stress[3][3] = {
        {bulk + two_mu * xx, xy, xz}, {xy, bulk + two_mu * yy, yz}, {xz, yz, bulk + two_mu * zz}};
    for (int c = 0; c < 3; ++c) {
        for (int a = 0; a < 3; ++a) {
            values[c][a] = stress[c][0] * m[a][0] + stress[c][1] * m[a][1] + stress[c][2] * m[a][2];
        }
    }
}

}  // namespace wave
