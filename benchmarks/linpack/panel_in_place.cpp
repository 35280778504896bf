#include <algorithm>

#include "lapack.hpp"
#include "panel.hpp"

namespace {

// A rank's candidate for a pivot is these two numbers and then the row, so that one all-reduce
// both finds the pivot and gives every rank its row.
enum Field { magnitude, global_row, row_values };

void keep_the_larger(void* offered_bytes, void* kept_bytes, int* count, MPI_Datatype* type) {
    int bytes = 0;
    MPI_Type_size(*type, &bytes);
    const int size = bytes / sizeof(double);
    for (int i = 0; i < *count; ++i) {
        const double* offered = static_cast<double*>(offered_bytes) + i * size;
        double* kept = static_cast<double*>(kept_bytes) + i * size;
        if (std::pair(offered[magnitude], offered[global_row]) >
            std::pair(kept[magnitude], kept[global_row])) {
            std::copy_n(offered, size, kept);
        }
    }
}

// Every rank works on its own copy of the square.
class Factoring {
public:
    Factoring(const Grid& grid, Traffic& traffic, Panel& panel)
        : grid_(grid),
          traffic_(traffic),
          panel_(panel),
          a_(panel.values),
          candidate_(row_values + panel.width) {
        MPI_Type_contiguous(candidate_.size(), MPI_DOUBLE, &candidate_type_);
        MPI_Type_commit(&candidate_type_);
        MPI_Op_create(keep_the_larger, true, &larger_);
    }
    Factoring(const Factoring&) = delete;
    ~Factoring() {
        MPI_Op_free(&larger_);
        MPI_Type_free(&candidate_type_);
    }

    void share_square() {
        MPI_Datatype square;
        MPI_Type_vector(a_.lines, a_.lines, a_.stride, MPI_DOUBLE, &square);
        MPI_Type_commit(&square);
        MPI_Bcast(a_.data, 1, square, grid_.rows.owner(panel_.first), grid_.my_column);
        MPI_Type_free(&square);
        traffic_.moved(Purpose::pivots, sizeof(double) * a_.lines * a_.lines,
                       grid_.rows.owns(panel_.first));
    }

    // By halves, which puts nearly all the work in matrix products.
    void factor(int first, int count) {
        if (count == 1) return eliminate(first);
        const int left = count / 2, right = count - left, middle = first + left;
        const int rows_below = a_.length - middle;
        factor(first, left);
        dtrsm_("L", "L", "N", "U", &left, &right, &plus_one, &at(first, first), &a_.stride,
               &at(first, middle), &a_.stride);
        dgemm_("N", "N", &rows_below, &right, &left, &minus_one, &at(middle, first), &a_.stride,
               &at(first, middle), &a_.stride, &plus_one, &at(middle, middle), &a_.stride);
        factor(middle, right);
    }

private:
    double& at(int row, int column) const { return a_.line(column)[row]; }

    void eliminate(int column) {
        const int width = panel_.width;
        const int from = grid_.rows.owns(panel_.first) ? column : width, count = a_.length - from;
        const int best = count ? from + idamax_(&count, &at(from, column), &contiguous) - 1 : 0;
        const int offer = count ? panel_.global_row(grid_.rows, best) : -1;
        candidate_[magnitude] = count ? shakedown::deviation(at(best, column), 0) : -1;
        candidate_[global_row] = offer;
        for (int i = 0; i < width; ++i) candidate_[row_values + i] = at(best, i);
        MPI_Allreduce(MPI_IN_PLACE, candidate_.data(), 1, candidate_type_, larger_,
                      grid_.my_column);
        traffic_.sent(Purpose::pivots, candidate_.size() * sizeof(double));
        traffic_.received(Purpose::pivots, candidate_.size() * sizeof(double));

        const int pivot = panel_.pivots[column] = candidate_[global_row];
        if (pivot < panel_.end() || pivot == offer) {
            const int vacated = pivot < panel_.end() ? pivot - panel_.first : best;
            for (int i = 0; i < width; ++i) at(vacated, i) = at(column, i);
        }
        for (int i = 0; i < width; ++i) at(column, i) = candidate_[row_values + i];

        double* multipliers = a_.line(column);
        const double inverse = 1 / multipliers[column];
        for (int row = column + 1; row < a_.length; ++row) multipliers[row] *= inverse;
    }

    const Grid& grid_;
    Traffic& traffic_;
    Panel& panel_;
    const Block a_;
    std::vector<double> candidate_;
    MPI_Datatype candidate_type_;
    MPI_Op larger_;
};

}  // namespace

SpreadFactoring factoring_in_place(const Grid& grid) {
    return [&grid](Messenger& messenger, Panel& panel, Block) {
        Factoring factoring(grid, messenger.traffic, panel);
        factoring.share_square();
        factoring.factor(0, panel.width);
    };
}
