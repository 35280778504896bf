// Rounds of disjoint pairs, as the plan chose them. A pair sends one way and then the other, and
// all the pairs of a round send at once.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iterator>
#include <sstream>

#include "exchange.hpp"

using namespace shakedown;

namespace {

constexpr int samples = 3;
constexpr int resting = -1;
constexpr double longest_window = 0.25;  // in seconds

// SHAKEDOWN_PAIRING has this rank's seat, then its partner's in each round. Seats stand for ranks
// because srun numbers those as it likes.
std::vector<int> partners() {
    const char* pairing = std::getenv("SHAKEDOWN_PAIRING");
    if (!pairing) throw Unsupported("its pairs come from the plan, in SHAKEDOWN_PAIRING");
    std::istringstream words(pairing);
    int own = 0;
    words >> own;
    std::vector<int> seats(world::size()), found(std::istream_iterator<int>(words), {});
    MPI_Allgather(&own, 1, MPI_INT, seats.data(), 1, MPI_INT, MPI_COMM_WORLD);
    for (int& seat : found) {
        if (seat == resting) continue;
        seat = std::ranges::find(seats, seat) - seats.begin();
        if (seat == world::size()) throw std::runtime_error("a planned partner is not in the job");
    }
    return found;
}

long least_of_pair(long own, int peer) {
    long peers = 0;
    MPI_Sendrecv(&own, 1, MPI_LONG, peer, 2, &peers, 1, MPI_LONG, peer, 2, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    return std::min(own, peers);
}

double seconds_a_step(const Step& step, long steps) {
    WallClock clock;
    clock.start();
    for (long i = 0; i < steps; ++i) step();
    return clock.stop() / steps;
}

// A very slow link gets a shorter window, so that it is measured and not taken for a hang.
int messages_a_window(Exchange& exchange, int peer) {
    const auto one_way = [&] { return seconds_a_step([&] { exchange.ping_pong(); }, 1) / 2; };
    const double quickest = std::min({one_way(), one_way(), one_way()});
    return least_of_pair(std::clamp<double>(longest_window / quickest, 1, window), peer);
}

// A pair keeps sending until every pair is done, or the last would have the fabric to themselves.
void time_with_all_pairs(const Step& step, int peer, double seconds, double* times) {
    step();
    const long steps = least_of_pair(std::ceil(seconds / samples / seconds_a_step(step, 1)), peer);
    world::barrier();
    std::generate_n(times, samples, [&] { return seconds_a_step(step, steps); });
    MPI_Request everyone;
    MPI_Ibarrier(MPI_COMM_WORLD, &everyone);
    for (int done = 0;; step()) {
        MPI_Test(&everyone, &done, MPI_STATUS_IGNORE);
        if (least_of_pair(done, peer)) return;
    }
}

void rest() {
    world::barrier();
    MPI_Request everyone;
    MPI_Ibarrier(MPI_COMM_WORLD, &everyone);
    MPI_Wait(&everyone, MPI_STATUS_IGNORE);
}

struct Sent {
    int peer = resting;
    double rates[samples] = {};
};

// What this rank sent in one round, and whether what it received was wrong.
std::pair<Sent, bool> measure_round(Case& run, int peer) {
    Sent sent{peer};
    if (peer == resting) {
        rest();
        rest();
        return {sent, false};
    }
    Exchange exchange(run, peer);
    const int messages = messages_a_window(exchange, peer);
    exchange.forget_received();
    for (int direction = 0; direction < 2; ++direction, exchange.swap_ends()) {
        double times[samples];
        time_with_all_pairs([&] { exchange.one_way(messages); }, peer, run.rules().seconds, times);
        if (!exchange.leads()) continue;
        const double gigabytes = messages * run.number("bytes") / 1e9;
        std::ranges::transform(times, sent.rates, [&](double time) { return gigabytes / time; });
    }
    return {sent, exchange.received_wrongly()};
}

}  // namespace

void measure_rounds(Case& run) {
    make_buffer(run, 1);  // an unsupported kind must end the case on a resting rank too
    std::vector<Sent> own;
    bool any_wrong = false;
    const std::vector<int> peers = partners();
    const RegionTimer timer;
    for (const int peer : peers) {
        const auto [sent, wrong] = measure_round(run, peer);
        own.push_back(sent);
        any_wrong |= wrong;
    }
    const double core_wait = timer.finish().core_wait;
    run.verify("received bytes", any_wrong, 0);

    std::vector<Sent> all(world::rank() == 0 ? world::size() * own.size() : 0);
    const int bytes = own.size() * sizeof(Sent);
    MPI_Gather(own.data(), bytes, MPI_BYTE, all.data(), bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
    for (std::size_t at = 0; at < all.size(); ++at) {
        const auto& [peer, rates] = all[at];
        const int source = at / own.size();
        if (peer == resting) continue;
        run.report_pair({source, peer, "bandwidth", {rates, rates + samples}, core_wait});
    }
}
