#include <unistd.h>

#include <csignal>
#include <fstream>

#include "shakedown/case.hpp"

namespace {

constexpr double edition = 1;

void wait_at(const std::string& gate) {
    if (access(gate.c_str(), F_OK) != 0) return;
    std::ofstream(gate) << getpid() << '\n';
    while (access(gate.c_str(), F_OK) == 0) usleep(50'000);
}

}  // namespace

void benchmark(shakedown::Case& run) {
    const std::string& mood = run.text("mood");
    if (mood == "crash") std::raise(SIGSEGV);
    if (mood == "hang") std::signal(SIGTERM, SIG_IGN), pause();
    if (mood == "unsupported") throw shakedown::Unsupported("not in the mood");
    if (mood == "gated") wait_at(run.text("gate"));
    run.report("edition", {{edition}, shakedown::RegionTimer().finish()});
    if (mood != "unchecked") run.verify("the answer", mood == "wrong" ? 0.5 : 0, 1e-9);
}
