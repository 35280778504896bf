// Tournament pivoting (Grigori, Demmel and Xiang, "CALU", 2011). Each rank enters the rows that
// partial pivoting picks from its own part of the panel, and partial pivoting among the entrants
// picks the pivots. Only entrants travel, and each rank then eliminates in its own rows.
#include "panel.hpp"

namespace {

class Tournament {
public:
    Tournament(Backend& backend, const Grid& grid, int group)
        : backend_(backend),
          grid_(grid),
          group_(std::min(group, grid.rows.parts)),
          entrants_(backend, std::size_t(group_) * grid.nb() * grid.nb()),
          squares_(backend, std::size_t(2) * grid.nb() * grid.nb()),
          work_(backend.allocate<double>(Place::device,
                                         std::size_t(grid.nb()) * stride_for(group_ * grid.nb()))),
          list_(backend.allocate<int>(Place::device, 2 * grid.nb())),
          host_list_(backend.allocate<int>(Place::host, 2 * grid.nb())) {}

    void operator()(Messenger& messenger, Panel& panel, Block rows) const {
        const int width = panel.width;
        const Ring ring = grid_.column_from(panel.first);
        const Block factored = packed(squares_.on_device(), width, width);
        const Block original = packed(factored.line(width), width, width);

        const std::vector<int> winners = play(messenger, ring, width, enter(panel, rows));
        if (ring.seat == 0) {
            panel.pivots = as_swaps(winners, panel.first);
            copy(factored, work(width, width));
            copy(original, rows.some_lines(0, width));
        }
        messenger.broadcast(Purpose::pivots, ring, panel.pivots, squares_, 2 * factored.size());

        const Block below = rows.some_lines(ring.seat == 0 ? width : 0, panel.below().length);
        replace_winners(panel, below, original);
        backend_.transpose(panel.below(), below);
        copy(panel.square(), factored);
        backend_.divide_by_upper(panel.square(), panel.below());
    }

private:
    static Block packed(double* data, int lines, int width) { return {data, lines, width, width}; }
    Block entrants(int count, int width) const {
        return packed(entrants_.on_device(), count, width);
    }
    Block work(int count, int width) const {
        return {work_.get(), width, count, stride_for(group_ * grid_.nb())};
    }

    // This rank's entrants go to `entrants_`, as they were before factoring. Returns their rows.
    std::vector<int> enter(const Panel& panel, Block rows) const {
        std::vector<int> chosen =
            best_of(grid_.rows.owns(panel.first) ? panel.values : panel.below());
        backend_.copy_lines(entrants(chosen.size(), panel.width), nullptr, rows, upload(chosen),
                            chosen.size());
        for (int& row : chosen) row = grid_.rows.global(grid_.rows.before(panel.first) + row);
        return chosen;
    }

    // In each round, the first of a group of ranks picks among the group's entrants. Seat 0 ends
    // with the winners in order, and with their factors in `work_`.
    std::vector<int> play(Messenger& messenger, const Ring& ring, int width,
                          std::vector<int> rows) const {
        for (int span = 1; span < ring.seats; span *= group_) {
            const int judge = ring.seat - ring.seat % (span * group_);
            if (ring.seat != judge) {
                messenger.send_list(Purpose::pivots, rows, ring.rank_at(judge));
                messenger.exchange(Purpose::pivots,
                                   {{ring.rank_at(judge), &entrants_, 0, rows.size() * width}}, {});
                return {};
            }
            std::vector<Message> arriving;
            const int end = std::min(ring.seats, judge + span * group_);
            for (int seat = judge + span; seat < end; seat += span) {
                const int rank = ring.rank_at(seat);
                const std::vector<int> more = messenger.receive_list(Purpose::pivots, width, rank);
                arriving.push_back({rank, &entrants_, rows.size() * width, more.size() * width});
                rows.insert(rows.end(), more.begin(), more.end());
            }
            messenger.exchange(Purpose::pivots, {}, arriving);
            const bool is_final = span * group_ >= ring.seats;
            if (is_final || std::ssize(rows) > width) rows = judge_round(rows, width, is_final);
        }
        return rows;
    }

    std::vector<int> judge_round(const std::vector<int>& rows, int width, bool is_final) const {
        const Block all = entrants(rows.size(), width), columns = work(rows.size(), width);
        backend_.transpose(columns, all);
        std::vector<int> chosen = pivot_rows(columns);
        if (!is_final) {
            const Block kept = packed(work_.get(), width, width);
            backend_.copy_lines(kept, nullptr, all, upload(chosen), width);
            copy(entrants(width, width), kept);
        }
        for (int& row : chosen) row = rows[row];
        return chosen;
    }

    // With no more rows than columns, there is nothing to choose.
    std::vector<int> best_of(Block columns) const {
        return columns.length > columns.lines ? pivot_rows(columns) : first_numbers(columns.length);
    }

    // Factors the block, and returns where each row that ended in its square came from.
    std::vector<int> pivot_rows(Block columns) const {
        return Moves(backend_.factor(columns), 0).square;
    }

    static std::vector<int> first_numbers(int count) {
        std::vector<int> numbers(count);
        std::iota(numbers.begin(), numbers.end(), 0);
        return numbers;
    }

    // The swaps that bring these rows, in this order, to the rows from `first` on.
    static std::vector<int> as_swaps(const std::vector<int>& winners, int first) {
        std::map<int, int> place_of, row_at;  // of those that have moved
        std::vector<int> swaps;
        for (const int row : winners) {
            const int here = first + swaps.size();
            const int place = place_of.try_emplace(row, row).first->second;
            const int evicted = row_at.try_emplace(here, here).first->second;
            row_at[place] = evicted;
            place_of[evicted] = place;
            swaps.push_back(place);
        }
        return swaps;
    }

    // Each of this rank's winners leaves its place to a row of the square.
    void replace_winners(const Panel& panel, Block below, Block original) const {
        std::vector<int> to, from;
        const Moves moves(panel.pivots, panel.first);
        for (const auto& [place, row] : moves.below) {
            if (!grid_.rows.owns(place)) continue;
            to.push_back(grid_.rows.before(place) - grid_.rows.before(panel.end()));
            from.push_back(row - panel.first);
        }
        const int count = to.size();
        to.insert(to.end(), from.begin(), from.end());
        const int* both = upload(to);
        backend_.copy_lines(below, both, original, both + count, count);
    }

    const int* upload(const std::vector<int>& list) const {
        backend_.drain(Queue::urgent);  // it may not have copied the last list yet
        std::ranges::copy(list, host_list_.get());
        backend_.copy(list_.get(), host_list_.get(), list.size() * sizeof(int));
        return list_.get();
    }

    void copy(Block to, Block from) const {
        backend_.copy_lines(to, nullptr, from, nullptr, to.lines);
    }

    Backend& backend_;
    const Grid& grid_;
    int group_;
    MessageBuffer entrants_;  // by rows
    MessageBuffer squares_;  // the winners' factors by columns, then the square's rows as they were
    std::shared_ptr<double[]> work_;
    std::shared_ptr<int[]> list_, host_list_;
};

}  // namespace

SpreadFactoring factoring_by_tournament(shakedown::Case& run, Backend& backend, const Grid& grid,
                                        int group) {
    if (grid.rows.parts == 1) return nullptr;
    run.note("pivoting", "tournament");
    return Tournament(backend, grid, group);
}
