#include "kernels/widen.hpp"

#include <hwy/cache_control.h>

#include <stdexcept>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/widen.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {
namespace {

template <typename T>
void widen_from(const std::byte* bytes, std::span<std::int64_t> out, bool streaming) {
  constexpr Tag<std::int64_t> kWide;
  constexpr hn::Rebind<std::int32_t, Tag<std::int64_t>> kMiddle;
  constexpr std::size_t kLanes = kVectorBytes / sizeof(std::int64_t);
  const auto* values = reinterpret_cast<const T*>(bytes);
  const auto load = [&](std::size_t at) HWY_ATTR {
    const auto narrow = hn::LoadU(hn::Rebind<T, Tag<std::int64_t>>(), values + at);
    if constexpr (sizeof(T) == 4) {
      return hn::PromoteTo(kWide, narrow);
    } else {
      return hn::PromoteTo(kWide, hn::PromoteTo(kMiddle, narrow));
    }
  };
  std::size_t i = 0;
  for (; i < out.size() && reinterpret_cast<std::uintptr_t>(&out[i]) % kVectorBytes != 0; ++i) {
    out[i] = values[i];
  }
  for (; i + kLanes <= out.size(); i += kLanes) {
    streaming ? hn::Stream(load(i), kWide, &out[i]) : hn::Store(load(i), kWide, &out[i]);
  }
  for (; i < out.size(); ++i) {
    out[i] = values[i];
  }
}

}  // namespace

void widen_any(const std::byte* values, DType dtype, std::span<std::int64_t> out, bool streaming) {
  switch (dtype) {
    case DType::uint8:
      widen_from<std::uint8_t>(values, out, streaming);
      break;
    case DType::uint16:
      widen_from<std::uint16_t>(values, out, streaming);
      break;
    case DType::int16:
      widen_from<std::int16_t>(values, out, streaming);
      break;
    case DType::int32:
      widen_from<std::int32_t>(values, out, streaming);
      break;
    default:
      throw std::invalid_argument("only uint8, uint16, int16 and int32 can be widened to int64");
  }
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dlcache {

HWY_EXPORT(widen_any);

void widen_to_int64(const std::byte* values, DType dtype, std::span<std::int64_t> out,
                    bool streaming) {
  HWY_DYNAMIC_DISPATCH(widen_any)(values, dtype, out, streaming);
  if (streaming) {
    hwy::FlushStream();
  }
}

}  // namespace dlcache
#endif
