#include "shakedown/nccl.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <fstream>
#include <regex>
#include <set>

#include "shakedown/mpi.hpp"
#include "shakedown/team.hpp"

namespace shakedown {
namespace {

// NCCL tells its choices only to its log, so that goes to a file in memory.
const std::string& log_path() {
    static const std::string path = "/proc/self/fd/" + std::to_string(memfd_create("nccl", 0));
    return path;
}

}  // namespace

ncclComm_t communicator() {
    static const ncclComm_t shared = [] {
        setenv("NCCL_DEBUG", "INFO", 1);
        setenv("NCCL_DEBUG_SUBSYS", "INIT,P2P,SHM,NET", 1);
        setenv("NCCL_DEBUG_FILE", log_path().c_str(), 1);
        ncclUniqueId id;
        if (team::rank() == 0) NCCL_CHECK(ncclGetUniqueId(&id));
        MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
        ncclComm_t made;
        NCCL_CHECK(ncclCommInitRank(&made, team::size(), id, team::rank()));
        return made;
    }();
    return shared;
}

void record_transport() {
    // "Channel 00/0 : 0[0] -> 1[1] [send] via NET/IB/0/GDRDMA", or "... via P2P/CUMEM"
    static const std::regex connection(R"( via (P2P|SHM|NET/[A-Za-z]+|COLLNET)(\S*))");
    std::set<std::string> transports;
    std::ifstream log(log_path());
    std::smatch found;
    for (std::string line; std::getline(log, line);) {
        if (line.find(" via ") != line.npos && std::regex_search(line, found, connection)) {
            const bool direct = found.str(2).find("GDRDMA") != line.npos;
            transports.insert(found.str(1) + (direct ? "/GDRDMA" : ""));
        }
    }
    std::string joined;
    for (const std::string& name : transports) joined += (joined.empty() ? "" : "+") + name;
    team::communication()["nccl_transport"] = joined.empty() ? "none" : joined;

    int version = 0;
    NCCL_CHECK(ncclGetVersion(&version));
    team::communication()["nccl"] = std::to_string(version / 10000) + "." +
                                    std::to_string(version / 100 % 100) + "." +
                                    std::to_string(version % 100);
}

}  // namespace shakedown
