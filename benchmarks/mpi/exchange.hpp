// Messages between two ranks, by the OSU micro-benchmarks' rules.
#pragma once

#include <array>

#include "buffer.hpp"
#include "shakedown/mpi.hpp"
#include "shakedown/random.hpp"
#include "shakedown/world.hpp"

constexpr int window = 64;

// What `sender` sends to `receiver`.
inline std::vector<unsigned char> message(const shakedown::Case& run, int sender, int receiver,
                                          std::size_t bytes) {
    const std::uint64_t seed = shakedown::random_bits(run.seed(sender), receiver);
    std::vector<unsigned char> content(bytes);
    for (std::size_t i = 0; i < bytes; ++i) content[i] = shakedown::random_bits(seed, i);
    return content;
}

inline void poison(Buffer& buffer, std::vector<unsigned char> expected) {
    for (unsigned char& byte : expected) byte = ~byte;
    buffer.write(expected);
}

class Exchange {
public:
    Exchange(shakedown::Case& run, int peer)
        : bytes_(run.integer("bytes")),
          peer_(peer),
          leads_(shakedown::world::rank() < peer),
          out_(make_buffer(run, bytes_)),
          in_(make_buffer(run, bytes_)),
          expected_(message(run, peer, shakedown::world::rank(), bytes_)) {
        out_->write(message(run, shakedown::world::rank(), peer, bytes_));
        forget_received();
    }

    bool leads() const { return leads_; }
    void swap_ends() { leads_ = !leads_; }
    void forget_received() { poison(*in_, expected_); }
    bool received_wrongly() { return in_->read() != expected_; }

    void ping_pong() {
        if (leads_) send();
        MPI_Recv(in_->data(), bytes_, MPI_CHAR, peer_, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        in_->after_receiving();
        if (!leads_) send();
    }

    // The leader sends a window of messages, and waits for a 4-byte acknowledgement.
    void one_way(int messages = window) {
        int acknowledgement = 0;
        stream(leads_, !leads_, messages);
        if (leads_) {
            MPI_Recv(&acknowledgement, 4, MPI_CHAR, peer_, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        } else {
            MPI_Send(&acknowledgement, 4, MPI_CHAR, peer_, 1, MPI_COMM_WORLD);
        }
    }

    void both_ways() { stream(true, true, window); }

private:
    void send() {
        out_->before_sending();
        MPI_Send(out_->data(), bytes_, MPI_CHAR, peer_, 0, MPI_COMM_WORLD);
    }

    // Like OSU, every message of a window uses the same buffer.
    void stream(bool sends, bool receives, int messages) {
        std::array<MPI_Request, 2 * window> requests;
        int pending = 0;
        void *in = in_->data(), *out = out_->data();
        for (int i = 0; receives && i < messages; ++i) {
            MPI_Irecv(in, bytes_, MPI_CHAR, peer_, 0, MPI_COMM_WORLD, &requests[pending++]);
        }
        for (int i = 0; sends && i < messages; ++i) {
            out_->before_sending();
            MPI_Isend(out, bytes_, MPI_CHAR, peer_, 0, MPI_COMM_WORLD, &requests[pending++]);
        }
        MPI_Waitall(pending, requests.data(), MPI_STATUSES_IGNORE);
        for (int i = 0; receives && i < messages; ++i) in_->after_receiving();
    }

    int bytes_, peer_;
    bool leads_;
    std::unique_ptr<Buffer> out_, in_;
    std::vector<unsigned char> expected_;
};

void measure_all_pairs(shakedown::Case& run);
void measure_rounds(shakedown::Case& run);
