// A few rows of a tile at a time take two loops: one finds their taps, and one reads and blends
// them.
#include "kernels/warp_tile.hpp"

#include <algorithm>
#include <vector>

#include "base/per_thread.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/warp_tile.cpp"
#include <hwy/foreach_target.h>

#include "kernels/sample-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kBandRows = 8;
/// How many pixels after a run can be written with it.
constexpr std::int64_t kOverrun = 24;

struct RunTaps {
  HWY_ALIGN std::array<std::int32_t, WarpTile::kWidth> offsets;
  HWY_ALIGN std::array<std::int32_t, WarpTile::kWidth> weights;
};

struct Scratch {
  std::vector<std::uint8_t> aside;
};

using BandTaps = std::array<RunTaps, kBandRows>;

/// For the band that starts `top` rows into the tile. It may reach past the tile and the spans,
/// since every tap is clamped.
template <bool kBilinear, bool kPerspective>
HWY_NOINLINE void find_taps(const WarpTile& tile, float top, BandTaps& band) {
  const std::array<float, 9> m = tile.to_footprint;
  const PixelView& from = tile.footprint;
  const I32 right = hn::Set(i32, static_cast<std::int32_t>(from.width - 1) * WarpTile::kOnePixel);
  const I32 bottom = hn::Set(i32, static_cast<std::int32_t>(from.height - 1) * WarpTile::kOnePixel);
  const I32 channels = hn::Set(i32, static_cast<std::int32_t>(from.channels));
  const I32 stride = hn::Set(i32, static_cast<std::int32_t>(from.stride));
  const I32 next_x = nearest_int(hn::Set(f32, m[1]));
  const I32 next_y = nearest_int(hn::Set(f32, m[4]));
  const auto width = static_cast<std::size_t>(tile.columns.size());
  for (std::size_t i = 0; i < width; i += kPixels) {
    const F32 columns = hn::Add(hn::Iota(f32, 0), hn::Set(f32, static_cast<float>(i)));
    F32 row = hn::Set(f32, top);
    const auto coordinate = [&](std::size_t at) HWY_ATTR {
      return hn::MulAdd(row, hn::Set(f32, m[at + 1]),
                        hn::MulAdd(columns, hn::Set(f32, m[at]), hn::Set(f32, m[at + 2])));
    };
    I32 across = nearest_int(coordinate(0));
    I32 down = nearest_int(coordinate(3));
    for (RunTaps& taps : band) {
      if constexpr (kPerspective) {
        across = nearest_int(hn::Div(coordinate(0), coordinate(6)));
        down = nearest_int(hn::Div(coordinate(3), coordinate(6)));
        row = hn::Add(row, hn::Set(f32, 1));
      }
      const I32 x = hn::Clamp(across, hn::Zero(i32), right);
      const I32 y = hn::Clamp(down, hn::Zero(i32), bottom);
      hn::Store(
          hn::Add(hn::Mul(hn::ShiftRight<16>(x), channels), hn::Mul(hn::ShiftRight<16>(y), stride)),
          i32, &taps.offsets[i]);
      if constexpr (kBilinear) {
        hn::Store(weights_of(x, y), i32, &taps.weights[i]);
      }
      across = hn::Add(across, next_x);
      down = hn::Add(down, next_y);
    }
  }
}

template <bool kBilinear, bool kPerspective>
void warp_rows(const WarpTile& tile, std::span<const Slice> spans, const Canvas& target,
               const PixelView& next) {
  const std::int64_t share = (next.height + tile.rows.size() - 1) / tile.rows.size();
  const PixelView from = tile.footprint;
  const Slice columns = tile.columns;
  BandTaps band;
  std::vector<std::uint8_t>& aside = per_thread<Scratch>().aside;
  aside.resize(std::max(aside.size(),
                        static_cast<std::size_t>(from.channels * (WarpTile::kWidth + kOverrun))));
  for (std::int64_t row = 0; row < tile.rows.size(); ++row) {
    prefetch_rows(next, row * share, share);
    if (row % kBandRows == 0) {
      find_taps<kBilinear, kPerspective>(tile, static_cast<float>(row), band);
    }
    const Slice span = spans[static_cast<std::size_t>(tile.rows.start + row)];
    const Slice run{std::max(span.start, columns.start), std::min(span.stop, columns.stop)};
    if (run.size() <= 0) {
      continue;
    }
    // Whole vectors are written from the tile's left edge on, so a span's ends are made aside.
    std::uint8_t* place =
        target.row<std::uint8_t>(tile.rows.start + row) + (run.start * from.channels);
    const bool in_place = run.start == columns.start && run.stop + kOverrun <= span.stop;
    const RunTaps& taps = band[static_cast<std::size_t>(row % kBandRows)];
    const auto count = static_cast<std::size_t>(run.stop - columns.start);
    std::uint8_t* out = in_place ? place : aside.data();
    if constexpr (kBilinear) {
      blend_taps(from, taps.offsets.data(), taps.weights.data(), count, out);
    } else if (from.channels <= 4) {
      copy_taps<4>(from, taps.offsets.data(), count, out);
    } else if (from.channels <= 8) {
      copy_taps<8>(from, taps.offsets.data(), count, out);
    } else {
      copy_taps<16>(from, taps.offsets.data(), count, out);
    }
    if (!in_place) {
      std::copy_n(aside.begin() + ((run.start - columns.start) * from.channels),
                  run.size() * from.channels, place);
    }
  }
}

}  // namespace

void warp_any_tile(const WarpTile& tile, bool bilinear, std::span<const Slice> spans,
                   const Canvas& target, const PixelView& next) {
  constexpr std::array kKernels = {warp_rows<false, false>, warp_rows<false, true>,
                                   warp_rows<true, false>, warp_rows<true, true>};
  const bool perspective = tile.to_footprint[6] != 0 || tile.to_footprint[7] != 0;
  kKernels[(bilinear ? 2U : 0U) + (perspective ? 1U : 0U)](tile, spans, target, next);
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dlcache {

HWY_EXPORT(warp_any_tile);

void warp_tile(const WarpTile& tile, bool bilinear, std::span<const Slice> spans,
               const Canvas& target, const PixelView& next) {
  HWY_DYNAMIC_DISPATCH(warp_any_tile)(tile, bilinear, spans, target, next);
}

}  // namespace dlcache
#endif
