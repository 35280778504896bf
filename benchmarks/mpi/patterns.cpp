#include <cstring>

#include "exchange.hpp"

using namespace shakedown;

namespace {

using Bytes = std::vector<unsigned char>;

// As OSU times a collective: each call by itself, after a barrier, averaged over the ranks.
class CollectiveClock : public SummingClock {
public:
    double stop() override {
        double seconds = SummingClock::stop();
        MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        return seconds / world::size();
    }

    Step timing(Step call) {
        return [this, call] {
            world::barrier();
            const double started = MPI_Wtime();
            call();
            add(MPI_Wtime() - started);
        };
    }
};

// The first half of the ranks each talk to one of the second half, all at once.
void measure_pairs(Case& run, const std::string& operation) {
    const int pairs = world::size() / 2;
    if (world::size() % 2) throw Unsupported(operation + " needs an even number of ranks");
    Exchange exchange(run, (world::rank() + pairs) % world::size());
    const double bytes = run.integer("bytes");
    bool receives = true;
    WallClock clock;
    if (operation == "latency") {
        run.report_microseconds("latency", 2, run.time(clock, [&] { exchange.ping_pong(); }));
    } else if (operation == "bibandwidth") {
        const Timings timings = run.time(clock, [&] { exchange.both_ways(); });
        run.report_giga_rate("bandwidth", 2 * pairs * window * bytes, timings);
    } else {
        const Timings timings = run.time(clock, [&] { exchange.one_way(); });
        if (operation == "bandwidth") {
            run.report_giga_rate("bandwidth", pairs * window * bytes, timings);
        } else {
            run.report_rate("message_rate", pairs * window, timings);
        }
        receives = !exchange.leads();
    }
    run.verify("received bytes", receives && exchange.received_wrongly(), 0);
}

template <class Call>
void measure_collective(Case& run, const Bytes& sent, const Bytes& expected, Call call) {
    const auto out = make_buffer(run, sent.size()), in = make_buffer(run, expected.size());
    out->write(sent);
    poison(*in, expected);
    CollectiveClock clock;
    const Timings timings = run.time(clock, clock.timing([&] {
        out->before_sending();
        call(out->data(), in->data());
        in->after_receiving();
    }));
    run.report_microseconds("latency", 1, timings);
    run.verify("received bytes", in->read() != expected, 0);
}

// Whole numbers, whose sum is exact in any order, and is known without adding up every rank's.
Bytes floats(const Case& run, std::size_t count, float factor, float offset) {
    Bytes bytes(count * sizeof(float));
    for (std::size_t i = 0; i < count; ++i) {
        const float value = factor * (random_bits(run.seed(0), i) % 64) + offset;
        std::memcpy(&bytes[i * sizeof(float)], &value, sizeof(float));
    }
    return bytes;
}

void measure_allreduce(Case& run) {
    const int count = run.integer("bytes") / sizeof(float);
    int offsets = 0;
    for (int rank = 0; rank < world::size(); ++rank) offsets += 1 + rank % 61;
    measure_collective(run, floats(run, count, 1, 1 + world::rank() % 61),
                       floats(run, count, world::size(), offsets), [=](void* out, void* in) {
                           MPI_Allreduce(out, in, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
                       });
}

void measure_alltoall(Case& run) {
    const int bytes = run.integer("bytes");
    Bytes sent, expected;
    for (int other = 0; other < world::size(); ++other) {
        const Bytes to = message(run, world::rank(), other, bytes);
        const Bytes from = message(run, other, world::rank(), bytes);
        sent.insert(sent.end(), to.begin(), to.end());
        expected.insert(expected.end(), from.begin(), from.end());
    }
    measure_collective(run, sent, expected, [=](void* out, void* in) {
        MPI_Alltoall(out, bytes, MPI_CHAR, in, bytes, MPI_CHAR, MPI_COMM_WORLD);
    });
}

void measure_broadcast(Case& run) {
    const int bytes = run.integer("bytes");
    const bool is_root = world::rank() == 0;
    const Bytes expected = message(run, 0, 0, bytes);
    const auto buffer = make_buffer(run, bytes);
    is_root ? buffer->write(expected) : poison(*buffer, expected);
    CollectiveClock clock;
    const Timings timings = run.time(clock, clock.timing([&] {
        if (is_root) buffer->before_sending();
        MPI_Bcast(buffer->data(), bytes, MPI_CHAR, 0, MPI_COMM_WORLD);
        if (!is_root) buffer->after_receiving();
    }));
    run.report_microseconds("latency", 1, timings);
    run.verify("received bytes", buffer->read() != expected, 0);
}

}  // namespace

void benchmark(Case& run) {
    const std::string& operation = run.text("operation");
    if (world::size() < 2) throw Unsupported("it needs at least two ranks");
    if (run.has("pairs")) {
        run.text("pairs") == "all" ? measure_all_pairs(run) : measure_rounds(run);
    } else if (operation == "allreduce") {
        measure_allreduce(run);
    } else if (operation == "alltoall") {
        measure_alltoall(run);
    } else if (operation == "broadcast") {
        measure_broadcast(run);
    } else {
        measure_pairs(run, operation);
    }
}
