// The P × Q grid of ranks, numbered along its rows.
#pragma once

#include "shakedown/mpi.hpp"
#include "shakedown/world.hpp"
#include "system.hpp"

// The ranks of a grid row or column, seated in order from the one that has something for the rest.
struct Ring {
    int rank_at(int other_seat) const { return lowest_rank + (first + other_seat) % seats * step; }

    int seats, seat;  // the second is this rank's
    int first, lowest_rank, step;
};

struct Grid {
    Grid(int nb, int p, int q)
        : rows{nb, p, shakedown::world::rank() / q}, columns{nb, q, shakedown::world::rank() % q} {
        MPI_Comm_split(MPI_COMM_WORLD, rows.part, columns.part, &my_row);
        MPI_Comm_split(MPI_COMM_WORLD, columns.part, rows.part, &my_column);
    }
    Grid(const Grid&) = delete;
    ~Grid() {
        MPI_Comm_free(&my_row);
        MPI_Comm_free(&my_column);
    }

    int nb() const { return rows.nb; }
    int diagonal_owner(int index) const {
        return rows.owner(index) * columns.parts + columns.owner(index);
    }
    int rank_in_my_column(int row) const { return row * columns.parts + columns.part; }

    // This rank's row from the owner of that global column, and its column likewise.
    Ring row_from(int column) const { return ring(columns, column, rows.part * columns.parts, 1); }
    Ring column_from(int row) const { return ring(rows, row, columns.part, columns.parts); }

    Axis rows, columns;
    MPI_Comm my_row, my_column;

private:
    static Ring ring(const Axis& axis, int index, int lowest_rank, int step) {
        const int first = axis.owner(index);
        return {axis.parts, (axis.part + axis.parts - first) % axis.parts, first, lowest_rank,
                step};
    }
};
