#include "shakedown/gpu.hpp"

#include "buffer.hpp"
#include "shakedown/mpi.hpp"

using namespace shakedown;

namespace {

class DeviceBuffer : public Buffer {
public:
    explicit DeviceBuffer(std::size_t bytes) : device_(bytes) {}

    void* data() override { return device_.data(); }
    void write(const std::vector<unsigned char>& bytes) override {
        copy(device_.data(), bytes.data());
    }
    std::vector<unsigned char> read() override { return device_.to_host(); }

protected:
    void copy(void* to, const void* from) const {
        CUDA_CHECK(cudaMemcpyAsync(to, from, device_.size(), cudaMemcpyDefault));
        CUDA_CHECK(cudaStreamSynchronize(nullptr));
    }

    DeviceArray<unsigned char> device_;
};

class StagedBuffer : public DeviceBuffer {
public:
    explicit StagedBuffer(std::size_t bytes) : DeviceBuffer(bytes), host_(bytes) {}

    void* data() override { return host_.data(); }
    void before_sending() override { copy(host_.data(), device_.data()); }
    void after_receiving() override { copy(device_.data(), host_.data()); }

private:
    PinnedArray<unsigned char> host_;
};

}  // namespace

std::unique_ptr<Buffer> make_buffer(Case& run, std::size_t bytes) {
    const GpuRoute variant = requested_gpu_route();
    const bool staged = run.text("buffer") == "staged";
    if (staged && variant == GpuRoute::direct) {
        throw Unsupported("a staged buffer contradicts a CUDA-aware variant");
    }
    const bool direct =
        !staged && sends_from_gpu(variant == GpuRoute::staged ? variant : GpuRoute::direct);
    run.note("gpu_route", direct ? "direct" : "staged");
    if (direct) return std::make_unique<DeviceBuffer>(bytes);
    return std::make_unique<StagedBuffer>(bytes);
}
