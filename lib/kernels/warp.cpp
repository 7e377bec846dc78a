// Cuts the target into tiles. Each gets coordinates of its own, small enough for single precision
// and 32-bit offsets however large the source. The rest, and blends of anything but a few channels
// of uint8, take `warp_run`.
#include "kernels/warp.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "base/per_thread.hpp"
#include "kernels/warp_matrix.hpp"
#include "kernels/warp_tile.hpp"

namespace dlcache {
namespace {

/// The farthest that a tile's taps may lie from the start of its footprint, in pixels.
constexpr double kMaxReach = 1024;
/// A larger footprint is mostly skipped over, so fetching it ahead would be waste.
constexpr std::int64_t kMaxPrefetchBytes = 256 << 10;

/// NaN becomes 0.
double clamp_to_axis(double coordinate, std::int64_t size) {
  return std::min(std::max(0.0, coordinate), static_cast<double>(size - 1));
}

void warp_runs(const PixelView& source, const WarpMatrix& m, bool bilinear, const WarpTile& tile,
               std::span<const Slice> spans, const Canvas& target, const PixelView& next) {
  const std::int64_t share = (next.height + tile.rows.size() - 1) / tile.rows.size();
  for (std::int64_t y = tile.rows.start; y < tile.rows.stop; ++y) {
    prefetch_rows(next, (y - tile.rows.start) * share, share);
    const Slice span = spans[static_cast<std::size_t>(y)];
    const Slice run{std::max(span.start, tile.columns.start),
                    std::min(span.stop, tile.columns.stop)};
    if (run.size() > 0) {
      warp_run(source, m, bilinear, y, run, target);
    }
  }
}

struct Step {
  /// Its footprint is empty if it is too large, or too near the horizon.
  WarpTile tile;
  /// Whether `warp_tile` would read outside the source, or overflow an offset.
  bool needs_copy = false;
};

Step plan_tile(const PixelView& source, const WarpMatrix& m, Slice rows, Slice columns) {
  Step step{{rows, columns, {}, {}}};
  std::array<std::array<double, 4>, 3> corners = {};
  for (std::size_t i = 0; i < 4; ++i) {
    const auto [u, v, w] = multiply(m, i % 2 == 0 ? columns.start : columns.stop - 1,
                                    i < 2 ? rows.start : rows.stop - 1);
    corners[0][i] = u / w;
    corners[1][i] = v / w;
    corners[2][i] = w;
  }
  // Near the horizon single precision fails, and beyond it the corners do not bound the taps.
  const auto [nearest, farthest] = std::ranges::minmax(corners[2]);
  bool fits = nearest > farthest / 8;
  std::array<Slice, 2> taps;
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const std::int64_t size = axis == 0 ? source.width : source.height;
    const auto [low, high] = std::ranges::minmax(corners[axis]);
    taps[axis] = {static_cast<std::int64_t>(clamp_to_axis(low, size)),
                  static_cast<std::int64_t>(clamp_to_axis(high + 1, size)) + 1};
    const auto start = static_cast<double>(taps[axis].start);
    fits = fits && low > start - kMaxReach && high < start + kMaxReach;
  }
  if (!fits) {
    return step;
  }

  const std::array<double, 3> origin = multiply(m, columns.start, rows.start);
  for (std::size_t i = 0; i < 3; ++i) {
    const auto entry = [&](std::size_t row) {
      return (i < 2 ? m[(3 * row) + i] : origin[row]) / origin[2];
    };
    for (std::size_t axis = 0; axis < 2; ++axis) {
      step.tile.to_footprint[(3 * axis) + i] = static_cast<float>(
          (entry(axis) - (static_cast<double>(taps[axis].start) * entry(2))) * WarpTile::kOnePixel);
    }
    step.tile.to_footprint[6 + i] = static_cast<float>(entry(2));
  }
  step.tile.footprint = source.crop(taps[1], taps[0]);
  step.needs_copy =
      (source.width - taps[0].stop + 1) * source.channels < WarpTile::kReadBytes ||
      taps[1].stop == source.height ||
      (taps[1].size() + 1) * std::abs(source.stride) > std::numeric_limits<std::int32_t>::max() / 2;
  return step;
}

PixelView padded_copy(PixelView pixels, std::vector<std::byte>& memory) {
  const std::int64_t bytes = pixels.width * pixels.channels;
  const auto size = static_cast<std::size_t>(((pixels.height + 1) * bytes) + WarpTile::kReadBytes);
  memory.resize(std::max(memory.size(), size));
  for (std::int64_t y = 0; y < pixels.height; ++y) {
    std::copy_n(pixels.row<std::byte>(y), bytes, memory.begin() + (y * bytes));
  }
  pixels.data = memory.data();
  pixels.stride = bytes;
  return pixels;
}

Slice columns_of(std::span<const Slice> spans, Slice rows) {
  Slice all{std::numeric_limits<std::int64_t>::max(), 0};
  for (std::int64_t y = rows.start; y < rows.stop; ++y) {
    if (const Slice span = spans[static_cast<std::size_t>(y)]; span.size() > 0) {
      all = {std::min(all.start, span.start), std::max(all.stop, span.stop)};
    }
  }
  return all;
}

/// A pixel that is only copied is so many bytes.
template <typename View>
View as_bytes(View view) {
  view.channels *= static_cast<std::int64_t>(size_of(view.dtype));
  view.dtype = DType::uint8;
  return view;
}

struct WarpScratch {
  std::vector<Step> steps;
  std::vector<std::byte> footprint;
};

void warp_tiles(const PixelView& source, const WarpMatrix& to_source, bool bilinear,
                std::span<const Slice> spans, const Canvas& target) {
  const WarpMatrix m = to_taps(to_source, bilinear);
  // Where a pixel covers several of the source's, narrower tiles keep their footprints in the
  // cache.
  const bool shrinks = std::abs((m[0] * m[4]) - (m[1] * m[3])) > 2.5 * m[8] * m[8];
  const std::int64_t width = WarpTile::kWidth / (shrinks ? 2 : 1);
  auto& scratch = per_thread<WarpScratch>();
  std::vector<Step>& steps = scratch.steps;
  steps.clear();
  for (std::int64_t y = 0; y < target.height; y += WarpTile::kHeight) {
    const Slice rows{y, std::min(y + WarpTile::kHeight, target.height)};
    const Slice all = columns_of(spans, rows);
    for (std::int64_t x = all.start; x < all.stop; x += width) {
      steps.push_back(plan_tile(source, m, rows, {x, std::min(x + width, all.stop)}));
    }
  }

  const bool fixed_point = !bilinear || (source.dtype == DType::uint8 && source.channels <= 4);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    WarpTile& tile = steps[i].tile;
    PixelView next = i + 1 < steps.size() ? as_bytes(steps[i + 1].tile.footprint) : PixelView{};
    if (next.height * next.width * next.channels > kMaxPrefetchBytes) {
      next = {};
    }
    if (!fixed_point || tile.footprint.height == 0) {
      warp_runs(source, m, bilinear, tile, spans, target, next);
      continue;
    }
    if (steps[i].needs_copy) {
      tile.footprint = padded_copy(tile.footprint, scratch.footprint);
    }
    warp_tile(tile, bilinear, spans, target, next);
  }
}

}  // namespace

void warp(const PixelView& source, const WarpMatrix& to_source, bool bilinear,
          std::span<const Slice> spans, const Canvas& target) {
  warp_tiles(bilinear ? source : as_bytes(source), to_source, bilinear, spans,
             bilinear ? target : as_bytes(target));
}

}  // namespace dlcache
