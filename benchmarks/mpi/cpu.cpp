#include <algorithm>

#include "buffer.hpp"

namespace {

// Ordinary pages, as OSU and most applications have: huge ones would flatter large messages.
class HostBuffer : public Buffer {
public:
    explicit HostBuffer(std::size_t bytes) : storage_(bytes + page), bytes_(bytes) {
        void* start = storage_.data();
        std::size_t space = storage_.size();
        data_ = static_cast<unsigned char*>(std::align(page, bytes, start, space));
    }

    void* data() override { return data_; }
    void write(const std::vector<unsigned char>& bytes) override {
        std::ranges::copy(bytes, data_);
    }
    std::vector<unsigned char> read() override { return {data_, data_ + bytes_}; }

private:
    static constexpr std::size_t page = 4096;
    std::vector<unsigned char> storage_;
    std::size_t bytes_;
    unsigned char* data_;
};

}  // namespace

std::unique_ptr<Buffer> make_buffer(shakedown::Case&, std::size_t bytes) {
    return std::make_unique<HostBuffer>(bytes);
}
