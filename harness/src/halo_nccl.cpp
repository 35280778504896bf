#include "shakedown/gpu_halo.hpp"
#include "shakedown/nccl.hpp"

namespace shakedown {

void start_nccl_halos() {
    if (team::size() > 1) communicator();
}

void queue_nccl_swap(const std::vector<Parcel>& parcels, const void* outgoing, void* incoming,
                     cudaStream_t stream) {
    if (parcels.empty()) return;
    const ncclComm_t all = communicator();
    const char* from = static_cast<const char*>(outgoing);
    char* to = static_cast<char*>(incoming);
    NCCL_CHECK(ncclGroupStart());
    for (const auto& [rank, sent, received] : parcels) {
        if (sent) NCCL_CHECK(ncclSend(from, sent, ncclChar, rank, all, stream));
        if (received) NCCL_CHECK(ncclRecv(to, received, ncclChar, rank, all, stream));
        from += sent;
        to += received;
    }
    NCCL_CHECK(ncclGroupEnd());
}

void record_halo_route(HaloRoute route) {
    if (route == HaloRoute::nccl && team::size() > 1) record_transport();
}

}  // namespace shakedown
