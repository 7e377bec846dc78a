// Keeps bytes for as long as the process lasts, in a temporary file that has no name.
#pragma once

#include <cstdint>

#include "base/checksum.hpp"

namespace dlcache {

/// Returns the place from which `read_scratch` gives these bytes back. The first 64 MiB stay in
/// memory. Any thread may call either function.
std::uint64_t append_scratch(Bytes bytes);

/// `place` and the size of `out` must lie within one call's bytes.
void read_scratch(std::uint64_t place, std::span<std::byte> out);

}  // namespace dlcache
