// Prints the bytes sent, received and rated, and the bus factor: OPERATION BYTES RANKS.
#include <cstdio>

#include "counting.hpp"

int main(int, char** words) {
    const Counts counts =
        counts_of(operations.at(words[1]), std::stoull(words[2]), std::stoi(words[3]));
    std::printf("%zu %zu %zu %.17g\n", counts.sent() * sizeof(float),
                counts.received() * sizeof(float), counts.total * sizeof(float),
                counts.bus_factor());
}
