// Passes a factored panel along each grid row, starting with the rank that factors the next one.
#pragma once

#include <algorithm>

#include "panel.hpp"

class PanelRing {
public:
    PanelRing(Messenger& messenger, const Grid& grid)
        : messenger_(messenger),
          grid_(grid),
          columns_(grid.columns),
          ranks_(grid.my_row),
          left_((columns_.part + columns_.parts - 1) % columns_.parts),
          right_((columns_.part + 1) % columns_.parts) {}

    void start(Panel& panel) {
        if (messenger_.is_queued()) {  // it goes on by itself, and needs no polling
            return messenger_.broadcast(Purpose::panels, grid_.row_from(panel.first), panel.pivots,
                                        panel.buffer, panel.values.size());
        }
        panel_ = &panel;
        expecting_ = !columns_.owns(panel.first);
        if (!expecting_ && columns_.parts > 1) pass_on();
    }

    bool busy() const { return expecting_ || !sends_.empty(); }

    // Many transports move data only while both ends are inside MPI. So each end gets on with its
    // own work until it hears from the other, and then stays until the panel is through.
    void poll() {
        if (expecting_ && has_message(left_, pivots_tag)) pass_on();
        if (!sends_.empty() && has_message(right_, receiving_tag)) finish();
    }

    void finish() {
        if (expecting_) pass_on();
        if (sends_.empty()) return;
        receive(nullptr, 0, right_, receiving_tag);
        MPI_Waitall(sends_.size(), sends_.data(), MPI_STATUSES_IGNORE);
        sends_.clear();
    }

private:
    enum Tag { pivots_tag, receiving_tag, values_tag };

    bool has_message(int from, Tag tag) const {
        int found = 0;
        // A probe may only fetch the message, for a later one to find.
        for (int tries = 0; tries < 3 && !found; ++tries) {
            MPI_Iprobe(from, tag, ranks_, &found, MPI_STATUS_IGNORE);
        }
        return found;
    }

    // In pieces, so that the hops, and the copies to and from a GPU, overlap.
    void pass_on() {
        const MessageBuffer& buffer = panel_->buffer;
        const bool forwards = right_ != columns_.owner(panel_->first);
        int* pivots = panel_->pivots.data();
        if (expecting_) {
            buffer.before_receiving();
            receive(pivots, panel_->width, left_, pivots_tag);
            MPI_Isend(nullptr, 0, MPI_INT, left_, receiving_tag, ranks_, &receiving_);
            messenger_.traffic.sent(Purpose::panels, 0);
        }
        if (forwards) send(pivots, panel_->width, pivots_tag);
        const std::size_t size = panel_->values.size();
        const std::size_t piece = piece_of(size);
        for (std::size_t first = 0; first < size; first += piece) {
            const int count = std::min(piece, size - first);
            double* values = buffer.for_messages() + first;
            if (expecting_) {
                receive(values, count, left_, values_tag);
                buffer.after_receiving(first, count);
            } else {
                buffer.before_sending(first, count);
            }
            if (forwards) send(values, count, values_tag);
        }
        MPI_Wait(&receiving_, MPI_STATUS_IGNORE);
        expecting_ = false;
    }

    static MPI_Datatype type_of(Tag tag) { return tag == values_tag ? MPI_DOUBLE : MPI_INT; }
    static std::size_t size_of(Tag tag) { return tag == values_tag ? sizeof(double) : sizeof(int); }

    void send(const void* data, int count, Tag tag) {
        MPI_Isend(data, count, type_of(tag), right_, tag, ranks_, &sends_.emplace_back());
        messenger_.traffic.sent(Purpose::panels, count * size_of(tag));
    }

    void receive(void* data, int count, int from, Tag tag) {
        MPI_Recv(data, count, type_of(tag), from, tag, ranks_, MPI_STATUS_IGNORE);
        messenger_.traffic.received(Purpose::panels, count * size_of(tag));
    }

    Messenger& messenger_;
    const Grid& grid_;
    Axis columns_;
    MPI_Comm ranks_;
    int left_, right_;
    Panel* panel_ = nullptr;
    bool expecting_ = false;
    MPI_Request receiving_ = MPI_REQUEST_NULL;
    std::vector<MPI_Request> sends_;
};
