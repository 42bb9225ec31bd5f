#pragma once

#include <cstdint>
#include <memory>

namespace fovea {

// Memory that starts on a cache line and holds anything. When released it is kept for the next picture of its size,
// which spares that one the page faults. It is thread-safe.
std::shared_ptr<std::uint8_t> borrow_pixels(size_t bytes);

}  // namespace fovea
