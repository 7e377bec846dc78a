#include "kernels/stack_rows.hpp"

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace dlcache {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t kLine = 64;

/// Memory is the limit, so the vectors that every processor has are enough.
void stream_line(const std::byte* from, std::byte* to) {
  const hn::CappedTag<std::uint8_t, 16> tag;
  for (std::size_t at = 0; at < kLine; at += hn::Lanes(tag)) {
    hn::Stream(hn::LoadU(tag, reinterpret_cast<const std::uint8_t*>(from + at)), tag,
               reinterpret_cast<std::uint8_t*>(to + at));
  }
}

}  // namespace

void stack_rows(std::span<const std::byte* const> rows, std::size_t bytes, std::byte* out,
                bool streaming) {
  // The processor cannot guess the next row, so it is fetched while this one is copied.
  const std::size_t lead = std::clamp<std::size_t>(2048 / bytes, 1, 16);
  for (std::size_t i = 0; i < rows.size(); ++i, out += bytes) {
    const std::byte* from = rows[i];
    if (from == nullptr) {
      continue;
    }
    const std::byte* next = rows[std::min(i + lead, rows.size() - 1)];
    next = next == nullptr ? from : next;
    std::size_t at = std::min(-reinterpret_cast<std::uintptr_t>(out) % kLine, bytes);
    __builtin_prefetch(next);
    std::memcpy(out, from, at);
    for (; at + kLine <= bytes; at += kLine) {
      __builtin_prefetch(next + at + kLine - 1);
      streaming ? stream_line(from + at, out + at)
                : static_cast<void>(std::memcpy(out + at, from + at, kLine));
    }
    __builtin_prefetch(next + bytes - 1);
    std::memcpy(out + at, from + at, bytes - at);
  }
  hwy::FlushStream();
}

}  // namespace dlcache
