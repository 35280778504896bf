#include <stdexcept>

#include "nccl.hpp"

bool nccl::is_available() { return false; }
void nccl::start() { throw std::logic_error("this was built without NCCL"); }
void nccl::exchange(cudaStream_t, const Transfers&, const Transfers&) { start(); }
void nccl::record_transport() {}
