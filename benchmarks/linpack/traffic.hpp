// What one rank sends and receives in a solve, by purpose.
#pragma once

#include <array>
#include <cstdint>
#include <string>

enum class Purpose { pivots, panels, swaps, solution };

// A call to one of MPI's collectives counts as one message in each direction that it moves data.
class Traffic {
public:
    void sent(Purpose purpose, std::size_t bytes) { counts_[int(purpose)].sent.add(bytes); }
    void received(Purpose purpose, std::size_t bytes) { counts_[int(purpose)].received.add(bytes); }
    void moved(Purpose purpose, std::size_t bytes, bool is_sender) {
        is_sender ? sent(purpose, bytes) : received(purpose, bytes);
    }

    std::string text() const {
        constexpr std::array names{"pivots", "panels", "swaps", "solution"};
        std::string text;
        for (std::size_t i = 0; i < names.size(); ++i) {
            text += std::string(i ? "; " : "") + names[i] + " sent " + counts_[i].sent.text() +
                    ", received " + counts_[i].received.text();
        }
        return text;
    }

private:
    struct Count {
        std::uint64_t bytes = 0, messages = 0;

        void add(std::size_t more) {
            bytes += more;
            ++messages;
        }
        std::string text() const {
            return std::to_string(bytes) + " B in " + std::to_string(messages);
        }
    };
    struct BothWays {
        Count sent, received;
    };

    std::array<BothWays, 4> counts_;
};
