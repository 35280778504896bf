#include "nccl.hpp"

#include "shakedown/nccl.hpp"

bool nccl::is_available() { return true; }

void nccl::start() { shakedown::communicator(); }

void nccl::exchange(cudaStream_t stream, const Transfers& sends, const Transfers& receives) {
    const ncclComm_t all = shakedown::communicator();
    NCCL_CHECK(ncclGroupStart());
    for (const auto& [rank, data, count] : sends) {
        NCCL_CHECK(ncclSend(data, count, ncclDouble, rank, all, stream));
    }
    for (const auto& [rank, data, count] : receives) {
        NCCL_CHECK(ncclRecv(data, count, ncclDouble, rank, all, stream));
    }
    NCCL_CHECK(ncclGroupEnd());
}

void nccl::record_transport() { shakedown::record_transport(); }
