// HPCG's problem, generated as stored matrices. From here on they are any symmetric sparse ones.
#pragma once

#include "box.hpp"
#include "ghosts.hpp"

namespace cg {

constexpr int level_count = 4;

// Row after row, each filled up to `width` with zeros on its diagonal.
struct Entries {
    static constexpr int width = directions;
    int rows;  // columns from here on are ghosts
    int* columns;
    double* values;

    SHAKEDOWN_ANYWHERE int& column(int row, int k) const {
        return columns[std::int64_t{row} * width + k];
    }
    SHAKEDOWN_ANYWHERE double& value(int row, int k) const {
        return values[std::int64_t{row} * width + k];
    }

    SHAKEDOWN_ANYWHERE double diagonal(int row) const {
        double sum = 0;
        CG_UNROLL
        for (int k = 0; k < width; ++k) sum += column(row, k) == row ? value(row, k) : 0;
        return sum;
    }

    SHAKEDOWN_ANYWHERE double times(int row, const double* x) const {
        double sum = 0;
        CG_UNROLL
        for (int k = 0; k < width; ++k) sum += value(row, k) * x[column(row, k)];
        return sum;
    }
};

template <class Backend>
struct Matrix {
    int rows, coarse_rows;
    Array<Backend, int> columns;
    Array<Backend, double> values;
    Array<Backend, int> injected;  // for each row of the next level, the row that it stands on
    Array<Backend, int> sent;      // the rows that are the neighbours' ghosts
    Ghosts<Backend> ghosts;

    Entries entries() const { return {rows, columns.data(), values.data()}; }
    int vector_size() const { return rows + ghosts.count(); }
};

template <class Backend>
struct Problem {
    std::vector<Matrix<Backend>> levels;  // the finest first
    Array<Backend, double> b;
};

template <class Backend>
std::vector<shakedown::HaloLink> link_neighbours(Backend& backend, Box box, int* sent) {
    std::vector<shakedown::HaloLink> links;
    for (int direction = 0; direction < directions; ++direction) {
        if (box.first_ghost[direction] < 0) continue;
        const Point side = step_in(direction);
        int* rows = sent + box.first_ghost[direction];
        links.push_back({box.ranks[direction], box.rim(side).volume()});
        backend.for_each(0, links.back().count,
                         [=] SHAKEDOWN_ANYWHERE(int i) { rows[i] = box.row_on_rim(side, i); });
    }
    return links;
}

template <class Backend>
Matrix<Backend> generate_matrix(Backend& backend, Box box, Point coarse) {
    const int rows = box.size.volume();
    Array<Backend, int> sent(box.ghosts);
    const std::vector<shakedown::HaloLink> links = link_neighbours(backend, box, sent.data());
    Matrix<Backend> matrix{rows,
                           coarse.volume(),
                           Array<Backend, int>(std::size_t(rows) * Entries::width),
                           Array<Backend, double>(std::size_t(rows) * Entries::width),
                           Array<Backend, int>(coarse.volume()),
                           std::move(sent),
                           Ghosts<Backend>(backend, box.ghosts, links)};
    const Entries a = matrix.entries();
    backend.for_each(0, rows, [=] SHAKEDOWN_ANYWHERE(int row) {
        const Point at = box.size.point_at(row);
        for (int k = 0; k < directions; ++k) {
            const int column = box.column_of(at + step_in(k));
            a.column(row, k) = column < 0 ? row : column;
            a.value(row, k) = column < 0 ? 0 : column == row ? 26 : -1;
        }
    });
    int* injected = matrix.injected.data();
    backend.for_each(0, coarse.volume(), [=] SHAKEDOWN_ANYWHERE(int i) {
        injected[i] = box.size.index_of(coarse.point_at(i) + coarse.point_at(i));
    });
    return matrix;
}

template <class Backend>
Problem<Backend> generate_problem(Backend& backend, Point size, const shakedown::RankGrid& grid) {
    Problem<Backend> problem{{}, Array<Backend, double>(size.volume())};
    for (int level = 1; level <= level_count; ++level) {
        const Point coarse =
            level < level_count ? Point{size.x / 2, size.y / 2, size.z / 2} : Point{0, 0, 0};
        problem.levels.push_back(generate_matrix(backend, Box(size, grid), coarse));
        size = coarse;
    }
    const Entries a = problem.levels[0].entries();
    double* b = problem.b.data();
    backend.for_each(0, a.rows, [=] SHAKEDOWN_ANYWHERE(int row) {
        double sum = 0;  // so that the solution is all ones
        for (int k = 0; k < Entries::width; ++k) sum += a.value(row, k);
        b[row] = sum;
    });
    return problem;
}

}  // namespace cg
