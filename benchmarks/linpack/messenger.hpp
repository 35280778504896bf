// Carries device memory between ranks by the backend's route, and counts it.
//
// On the queued route, a call returns before its data has moved. All ranks make their calls in one
// order, on one queue, and none waits in MPI with transfers still queued. So nothing can deadlock
// that would not if each call were synchronous.
#pragma once

#include <algorithm>

#include "grid.hpp"
#include "message_buffer.hpp"
#include "traffic.hpp"

// Part of a buffer, and the rank that it goes to or comes from.
struct Message {
    int rank;
    const MessageBuffer* buffer;
    std::size_t first, count;
};

// A buffer goes round a ring in about 16 pieces, so that the hops overlap.
inline std::size_t piece_of(std::size_t size) {
    return std::max<std::size_t>(1024, size / 256 * 16 + 16);
}

// Like NCCL, it buffers nothing: a send is over only once it is being received.
inline void exchange_by_mpi(const Transfers& sends, const Transfers& receives) {
    std::vector<MPI_Request> requests;
    for (const auto& [rank, data, count] : receives) {
        MPI_Irecv(data, count, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD, &requests.emplace_back());
    }
    for (const auto& [rank, data, count] : sends) {
        MPI_Issend(data, count, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD, &requests.emplace_back());
    }
    MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);
}

class Messenger {
public:
    explicit Messenger(Backend& backend) : backend_(backend) {}

    bool is_queued() const { return backend_.route() == Route::queued; }

    // All at once, after the urgent queue's earlier work and before its later work.
    void exchange(Purpose purpose, std::vector<Message> sends, std::vector<Message> receives) {
        const auto is_empty = [](const Message& message) { return message.count == 0; };
        std::erase_if(sends, is_empty);
        std::erase_if(receives, is_empty);
        if (sends.empty() && receives.empty()) return;
        for (const Message& out : sends) traffic.sent(purpose, out.count * sizeof(double));
        for (const Message& in : receives) traffic.received(purpose, in.count * sizeof(double));
        if (is_queued()) return backend_.exchange(transfers(sends), transfers(receives));

        const Message* last = nullptr;
        for (const Message& out : sends) {
            const bool is_repeat = last && last->buffer == out.buffer && last->first == out.first;
            if (!is_repeat) out.buffer->before_sending(out.first, out.count);
            last = &out;
        }
        for (const Message& in : receives) in.buffer->before_receiving();
        exchange_by_mpi(transfers(sends), transfers(receives));
        for (const Message& in : receives) in.buffer->after_receiving(in.first, in.count);
    }

    // Row numbers go from host to host. A rank that waits for them keeps no kernel waiting.
    void send_list(Purpose purpose, const std::vector<int>& list, int to) {
        backend_.drain(Queue::urgent);
        MPI_Ssend(list.data(), list.size(), MPI_INT, to, list_tag, MPI_COMM_WORLD);
        traffic.sent(purpose, list.size() * sizeof(int));
    }

    std::vector<int> receive_list(Purpose purpose, int longest, int from) {
        backend_.drain(Queue::urgent);
        std::vector<int> list(longest);
        MPI_Status status;
        MPI_Recv(list.data(), longest, MPI_INT, from, list_tag, MPI_COMM_WORLD, &status);
        int count = 0;
        MPI_Get_count(&status, MPI_INT, &count);
        list.resize(count);
        traffic.received(purpose, list.size() * sizeof(int));
        return list;
    }

    // Gives every rank of the ring the first one's list, and the start of its buffer.
    void broadcast(Purpose purpose, const Ring& ring, std::vector<int>& list,
                   const MessageBuffer& buffer, std::size_t size) {
        const bool gets = ring.seat > 0, gives = ring.seat + 1 < ring.seats;
        const int left = ring.rank_at(ring.seat + ring.seats - 1);
        const int right = ring.rank_at(ring.seat + 1);
        if (gets) list = receive_list(purpose, list.size(), left);
        if (gives) send_list(purpose, list, right);

        // Each piece is passed on while the next one arrives.
        const std::size_t piece = piece_of(size);
        std::size_t held = 0;
        for (std::size_t first = 0; first < size + piece; first += piece) {
            const std::size_t count = first < size ? std::min(piece, size - first) : 0;
            exchange(purpose, {{right, &buffer, first - (held ? piece : 0), gives ? held : 0}},
                     {{left, &buffer, first, gets ? count : 0}});
            held = count;
        }
    }

    Traffic traffic;

private:
    static constexpr int list_tag = 1;

    static Transfers transfers(const std::vector<Message>& messages) {
        Transfers all;
        for (const auto& [rank, buffer, first, count] : messages) {
            all.push_back({rank, buffer->for_messages() + first, count});
        }
        return all;
    }

    Backend& backend_;
};
