#include "shakedown/host.hpp"

#include <sys/mman.h>

#include <stdexcept>
#include <string>

namespace shakedown {

void* allocate_untouched(std::size_t bytes) {
    constexpr std::size_t huge_page = 2 << 20;
    const std::size_t rounded = (bytes / huge_page + 1) * huge_page;
    void* memory = std::aligned_alloc(huge_page, rounded);
    if (!memory) {
        throw std::runtime_error("cannot allocate " + std::to_string(bytes) + " bytes on the host");
    }
    // Ask for huge pages, so that the result does not hang on the distribution's default.
    madvise(memory, rounded, MADV_HUGEPAGE);
    return memory;
}

}  // namespace shakedown
