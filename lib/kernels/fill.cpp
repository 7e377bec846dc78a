#include "kernels/fill.hpp"

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>

namespace dlcache {

namespace hn = hwy::HWY_NAMESPACE;

void fill_floats(std::span<float> out, float value, bool streaming) {
  if (streaming) {
    // Memory is the limit, so the vectors that every processor has are enough.
    const hn::CappedTag<float, 4> tag;
    constexpr std::size_t kLine = 64 / sizeof(float);
    const std::size_t head =
        std::min(-reinterpret_cast<std::uintptr_t>(out.data()) / sizeof(float) % kLine, out.size());
    std::ranges::fill(out.first(head), value);
    for (out = out.subspan(head); out.size() >= kLine; out = out.subspan(kLine)) {
      for (std::size_t at = 0; at < kLine; at += hn::Lanes(tag)) {
        hn::Stream(hn::Set(tag, value), tag, out.data() + at);
      }
    }
    hwy::FlushStream();
  }
  std::ranges::fill(out, value);
}

}  // namespace dlcache
