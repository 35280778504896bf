// Applies a panel's pivots to the columns on its right, all at once rather than swap by swap. The
// rows that were chosen become U on every rank, and the rows that they displace take their places.
#pragma once

#include "panel.hpp"

class RowSwaps {
public:
    RowSwaps(Backend& backend, Messenger& messenger, const Grid& grid, int max_columns)
        : backend_(backend),
          messenger_(messenger),
          grid_(grid),
          lists_(backend.allocate<int>(Place::device, list_count * grid.nb())),
          host_lists_(backend.allocate<int>(Place::host, list_count * grid.nb())),
          chosen_(backend, grid, max_columns),
          displaced_(backend, grid, max_columns) {}

    void plan(const Panel& panel) {
        const auto [square, below] = Moves(panel.pivots, panel.first);
        backend_.drain(Queue::urgent);  // it may not have copied the last lists yet
        const auto list = [&](List which) { return host_lists_.get() + which * grid_.nb(); };
        int chosen = 0, displaced = 0;
        for (int rank = 0; rank < grid_.rows.parts; ++rank) {
            const Axis rows = grid_.rows.seen_by(rank);
            for (int i = 0; i < panel.width; ++i) {
                if (!rows.owns(square[i])) continue;
                list(chosen_from)[chosen] = rows.before(square[i]);
                list(chosen_to)[chosen++] = i;
            }
            for (const auto& [place, row] : below) {
                if (!rows.owns(place)) continue;
                list(displaced_from)[displaced] = grid_.rows.before(row);
                list(displaced_to)[displaced++] = rows.before(place);
            }
            chosen_.starts[rank + 1] = chosen;
            displaced_.starts[rank + 1] = displaced;
        }
        backend_.copy(lists_.get(), host_lists_.get(), list_count * grid_.nb() * sizeof(int));
        root_ = grid_.rows.owner(panel.first);
    }

    // `a` is some columns of all the rank's rows. The square's rows are left for the caller to
    // fill.
    void apply(Block a, Block u) {
        if (grid_.rows.parts > 1) return exchange(a, u);
        backend_.copy_lines(u, nullptr, a, list(chosen_from), u.lines);
        backend_.copy_lines(a, list(displaced_to), a, list(displaced_from), displaced_.rows());
    }

private:
    enum List { chosen_from, chosen_to, displaced_from, displaced_to, list_count };

    // Rows packed for sending, grouped by the rank that has them or gets them.
    struct Packed {
        Packed(Backend& backend, const Grid& grid, int max_columns)
            : buffer(backend, grid.rows.parts > 1 ? std::size_t(grid.nb()) * max_columns : 0),
              starts(grid.rows.parts + 1) {}

        int rows() const { return starts.back(); }
        int rows_of(int rank) const { return starts[rank + 1] - starts[rank]; }

        Block all(int length) const { return {buffer.on_device(), rows(), length, length}; }
        Block of(int rank, int length) const {
            return all(length).some_lines(starts[rank], rows_of(rank));
        }
        Message message(int rank, std::size_t length, int partner) const {
            return {partner, &buffer, starts[rank] * length, rows_of(rank) * length};
        }

        MessageBuffer buffer;
        std::vector<int> starts;  // in rows
    };

    const int* list(List which) const { return lists_.get() + which * grid_.nb(); }

    // Each rank sends its chosen rows to all the others, and the square's owner deals out the rest.
    void exchange(Block a, Block u) {
        const int me = grid_.rows.part, parts = grid_.rows.parts, length = a.length;
        backend_.copy_lines(chosen_.of(me, length), nullptr, a,
                            list(chosen_from) + chosen_.starts[me], chosen_.rows_of(me));
        if (me == root_) {
            backend_.copy_lines(displaced_.all(length), nullptr, a, list(displaced_from),
                                displaced_.rows());
        }

        std::vector<Message> sends, receives;
        for (int step = 1; step < parts; ++step) {
            const int to = (me + step) % parts, from = (me + parts - step) % parts;
            sends.push_back(chosen_.message(me, length, grid_.rank_in_my_column(to)));
            receives.push_back(chosen_.message(from, length, grid_.rank_in_my_column(from)));
        }
        for (int to = 0; to < parts && me == root_; ++to) {
            if (to != me)
                sends.push_back(displaced_.message(to, length, grid_.rank_in_my_column(to)));
        }
        if (me != root_) {
            receives.push_back(displaced_.message(me, length, grid_.rank_in_my_column(root_)));
        }
        messenger_.exchange(Purpose::swaps, std::move(sends), std::move(receives));

        backend_.copy_lines(u, list(chosen_to), chosen_.all(length), nullptr, chosen_.rows());
        backend_.copy_lines(a, list(displaced_to) + displaced_.starts[me],
                            displaced_.of(me, length), nullptr, displaced_.rows_of(me));
    }

    Backend& backend_;
    Messenger& messenger_;
    const Grid& grid_;
    std::shared_ptr<int[]> lists_, host_lists_;
    Packed chosen_, displaced_;
    int root_ = 0;
};
