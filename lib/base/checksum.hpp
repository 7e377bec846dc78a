// Computes XXH3, the only hash that the cache format uses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace dlcache {

using Bytes = std::span<const std::byte>;

inline Bytes bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

inline std::string_view text_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::uint64_t checksum64(Bytes bytes);

/// Returns the 128-bit hash as 32 lower-case hexadecimal digits, high half first.
std::string digest(Bytes bytes);

bool is_digest(std::string_view text);

}  // namespace dlcache
