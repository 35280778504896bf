#include <algorithm>

#include "buffer.hpp"
#include "shakedown/host.hpp"

namespace {

class HostBuffer : public Buffer {
public:
    explicit HostBuffer(std::size_t bytes) : memory_(bytes) {}

    void* data() override { return memory_.data(); }
    void write(const std::vector<unsigned char>& bytes) override {
        std::ranges::copy(bytes, memory_.data());
    }
    std::vector<unsigned char> read() override {
        return {memory_.data(), memory_.data() + memory_.size()};
    }

private:
    shakedown::HostArray<unsigned char> memory_;
};

}  // namespace

std::unique_ptr<Buffer> make_buffer(shakedown::Case&, std::size_t bytes) {
    return std::make_unique<HostBuffer>(bytes);
}
