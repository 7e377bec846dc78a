// Any dtype, any channels and any matrix. A row's taps are found in double precision, and then each
// pixel is blended with its channels in the lanes.
#include <algorithm>
#include <array>

#include "kernels/warp_tile.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/warp_floats.cpp"
#include <hwy/foreach_target.h>

#include "kernels/floats-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {
namespace {

constexpr Tag<double> f64;
constexpr Tag<std::int64_t> i64;
using F64 = hn::Vec<Tag<double>>;

/// Along one axis of the source, for a row of a tile.
struct AxisTaps {
  /// In bytes. Where the second has no weight, the first stands for both with half each, which
  /// keeps an infinity and spreads no NaN.
  HWY_ALIGN std::array<std::int64_t, WarpTile::kWidth> first, second;
  /// The weight of the second.
  HWY_ALIGN std::array<float, WarpTile::kWidth> share;

  HWY_INLINE void set(std::size_t i, F64 coordinate, std::int64_t size, std::int64_t step) {
    const F64 last = hn::Set(f64, static_cast<double>(size - 1));
    // NaN becomes 0. Rounding to 24 bits keeps a quarter turn exact, although its cosine is not
    // quite 0.
    const F64 inside =
        hn::Min(hn::IfThenElseZero(hn::Gt(coordinate, hn::Zero(f64)), coordinate), last);
    const F64 coarse = hn::Set(f64, 0x1p28);
    const F64 place = hn::Sub(hn::Add(inside, coarse), coarse);
    const F64 floor = hn::Floor(place);
    const auto alone = hn::Eq(place, floor);
    // The sum has no room for a fraction, so its low bits are the integer.
    const F64 no_fraction = hn::Set(f64, 0x1.8p52);
    const auto offset = hn::Sub(
        hn::BitCast(i64, hn::MulAdd(floor, hn::Set(f64, static_cast<double>(step)), no_fraction)),
        hn::BitCast(i64, no_fraction));
    hn::Store(offset, i64, &first[i]);
    hn::Store(hn::Add(offset, hn::IfThenZeroElse(hn::RebindMask(i64, alone), hn::Set(i64, step))),
              i64, &second[i]);
    const hn::Rebind<float, Tag<double>> narrow;
    hn::Store(hn::DemoteTo(narrow, hn::IfThenElse(alone, hn::Set(f64, 0.5), hn::Sub(place, floor))),
              narrow, &share[i]);
  }
};

struct RunTaps {
  AxisTaps across, down;
};

/// One axis at a time, so that the constants stay in registers.
void find_taps(const PixelView& source, const std::array<double, 9>& m, std::int64_t y, Slice run,
               RunTaps& taps) {
  constexpr std::size_t kLanes = kVectorBytes / sizeof(double);
  const auto count = static_cast<std::size_t>(run.size());
  const bool perspective = m[6] != 0 || m[7] != 0;
  const double scale = perspective ? 1 : 1 / m[8];
  const auto find = [&](std::size_t row, std::int64_t size, std::int64_t step,
                        AxisTaps& axis) HWY_ATTR {
    const auto start = [&](std::size_t at) HWY_ATTR {
      return hn::Set(f64, ((m[at + 1] * static_cast<double>(y)) + m[at + 2]) * scale);
    };
    const std::array starts = {start(row), start(6)};
    const std::array slopes = {hn::Set(f64, m[row] * scale), hn::Set(f64, m[6])};
    F64 x = hn::Add(hn::Iota(f64, 0), hn::Set(f64, static_cast<double>(run.start)));
    for (std::size_t i = 0; i < count; i += kLanes, x = hn::Add(x, hn::Set(f64, kLanes))) {
      const F64 place = hn::MulAdd(x, slopes[0], starts[0]);
      axis.set(i, perspective ? hn::Div(place, hn::MulAdd(x, slopes[1], starts[1])) : place, size,
               step);
    }
  };
  find(0, source.width, source.pixel_bytes(), taps.across);
  find(3, source.height, source.stride, taps.down);
}

/// One vector of the channels of pixel `i`. `source` is the first of them in the source's corner.
template <class D, typename T>
HWY_INLINE void blend(D d, const T* source, const RunTaps& taps, std::size_t i, T* out) {
  const auto mix = [&](auto first, auto second, float share) HWY_ATTR {
    const auto weight = hn::Set(d, share);
    return hn::MulAdd(second, weight, hn::Mul(first, hn::Sub(hn::Set(d, 1), weight)));
  };
  const auto along = [&](std::int64_t down) HWY_ATTR {
    const std::byte* row = reinterpret_cast<const std::byte*>(source) + down;
    return mix(load_floats(d, reinterpret_cast<const T*>(row + taps.across.first[i])),
               load_floats(d, reinterpret_cast<const T*>(row + taps.across.second[i])),
               taps.across.share[i]);
  };
  store_floats(mix(along(taps.down.first[i]), along(taps.down.second[i]), taps.down.share[i]), d,
               out);
}

/// Lanes past a pixel's channels are written over by the next pixel. Near the end of the run or of
/// the source there is no room for them.
template <typename T, std::size_t kLanes>
void blend_taps(const PixelView& source, const RunTaps& taps, std::size_t count, T* out) {
  const auto channels = static_cast<std::size_t>(source.channels);
  const std::size_t padded = (channels + kLanes - 1) / kLanes * kLanes;
  const std::int64_t last_safe = source.extent() - static_cast<std::int64_t>(padded * sizeof(T));
  const T* corner = source.row<T>(0);
  const T* end = out + (count * channels);
  for (std::size_t i = 0; i < count; ++i, out += channels) {
    if (static_cast<std::size_t>(end - out) < padded ||
        taps.down.second[i] + taps.across.second[i] > last_safe) [[unlikely]] {
      for (std::size_t c = 0; c < channels; ++c) {
        blend(Floats<1>(), corner + c, taps, i, out + c);
      }
    } else if (padded == kLanes) {
      blend(Floats<kLanes>(), corner, taps, i, out);
    } else {
      for (std::size_t c = 0; c < channels; c += kLanes) {
        blend(Floats<kLanes>(), corner + c, taps, i, out + c);
      }
    }
  }
}

}  // namespace

void warp_any_run(const PixelView& source, const std::array<double, 9>& to_taps, bool bilinear,
                  std::int64_t y, Slice run, const Canvas& target) {
  RunTaps taps;
  find_taps(source, to_taps, y, run, taps);
  const auto count = static_cast<std::size_t>(run.size());
  const std::int64_t pixel = source.pixel_bytes();
  std::byte* out = target.row<std::byte>(y) + (run.start * pixel);
  if (bilinear) {
    with_pixel_type(source.dtype, [&]<typename T>(T /*type*/) {
      (source.channels <= 4 ? blend_taps<T, 4> : blend_taps<T, kFloats>)(source, taps, count,
                                                                         reinterpret_cast<T*>(out));
    });
  } else {
    for (std::size_t i = 0; i < count; ++i) {
      out = std::copy_n(source.data + taps.down.first[i] + taps.across.first[i], pixel, out);
    }
  }
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dlcache {

HWY_EXPORT(warp_any_run);

void warp_run(const PixelView& source, const std::array<double, 9>& to_taps, bool bilinear,
              std::int64_t y, Slice run, const Canvas& target) {
  HWY_DYNAMIC_DISPATCH(warp_any_run)(source, to_taps, bilinear, y, run, target);
}

}  // namespace dlcache
#endif
