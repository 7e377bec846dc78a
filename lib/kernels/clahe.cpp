// Each tile gets a table from its clipped histogram. A pixel blends the tables of the four tiles
// whose centres are around it. Those are interleaved, so that one look-up reads all four.
#include "kernels/clahe.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/per_thread.hpp"
#include "kernels/band.hpp"
#include "kernels/levels.hpp"
#include "kernels/lightness.hpp"
#include "kernels/mirror.hpp"
#include "kernels/rounding.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/clahe.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {

/// Each of `corners` has the upper left, upper right, lower left and lower right level, from its
/// low byte up. `across` has the right weight out of 32768 in both halves, and `down` is the lower
/// weight out of 16384. The arrays are aligned, and padded to whole vectors.
void blend_corners(const std::uint32_t* corners, const std::uint32_t* across, int down,
                   std::size_t count, std::uint8_t* out) {
  constexpr std::size_t kLanes = kVectorBytes / 4;
  const I16 rows = word_pairs(16384 - down, down);
  for (std::size_t x = 0; x < count; x += kLanes) {
    const U8 levels = hn::BitCast(u8, hn::Load(u32, corners + x));
    const I16 left = hn::BitCast(i16, hn::ShiftLeft<7>(even_bytes(levels)));
    const I16 right = hn::BitCast(i16, hn::ShiftLeft<7>(odd_bytes(levels)));
    const I16 change =
        hn::MulFixedPoint15(hn::Sub(right, left), hn::BitCast(i16, hn::Load(u32, across + x)));
    const I32 sum = hn::Add(multiply_pairs(hn::Add(left, change), rows), hn::Set(i32, 1 << 20));
    const hn::Rebind<std::uint8_t, Tag<std::int32_t>> narrow;
    hn::StoreU(hn::DemoteTo(narrow, hn::ShiftRight<21>(sum)), narrow, out + x);
  }
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dlcache {

HWY_EXPORT(blend_corners);

namespace {

/// The tiles along one axis.
struct TileAxis {
  std::size_t count;
  std::size_t size;

  /// Returns the cell that pixel `at` is in, and how far into it. Cell i reaches from the centre of
  /// tile i - 1 to that of tile i.
  [[nodiscard]] std::pair<std::size_t, float> locate(std::size_t at) const {
    const float place = (static_cast<float>(at) / static_cast<float>(size)) + 0.5F;
    const auto cell = std::min(static_cast<std::size_t>(place), count);
    return {cell, place - static_cast<float>(cell)};
  }

  /// Returns the tiles at the two ends of a cell.
  [[nodiscard]] std::pair<std::size_t, std::size_t> ends_of(std::size_t cell) const {
    return {std::max<std::size_t>(cell, 1) - 1, std::min(cell, count - 1)};
  }
};

using CornerTable = std::array<std::uint32_t, 256>;

struct Scratch {
  std::vector<std::uint8_t> plane, row;
  std::vector<LevelTable> tables;
  std::vector<CornerTable> cells;
  std::vector<std::size_t> cell_stops;
};

/// Copies the levels or the lightnesses, and mirrors them to `height` × `width`.
void fill_plane(const Canvas& canvas, Band plane, std::int64_t height, std::int64_t width) {
  const auto row = [&](std::int64_t y) {
    return plane.row<std::uint8_t>(static_cast<std::size_t>(y));
  };
  for (std::int64_t y = 0; y < canvas.height; ++y) {
    if (canvas.channels == 3) {
      read_lightness(canvas.row<std::uint8_t>(y), {row(y), row(y) + canvas.width});
    } else {
      std::copy_n(canvas.row<std::uint8_t>(y), canvas.width, row(y));
    }
    for (std::int64_t x = canvas.width; x < width; ++x) {
      row(y)[x] = row(y)[mirror(x, canvas.width)];
    }
  }
  for (std::int64_t y = canvas.height; y < height; ++y) {
    std::copy_n(row(mirror(y, canvas.height)), width, row(y));
  }
}

LevelTable table_of_tile(const PixelView& tile, float clip_limit) {
  LevelCounts counts;
  count_levels(tile, {&counts, 1});
  const auto area = static_cast<double>(tile.height * tile.width);
  const double most = clip_limit > 0 ? std::clamp(clip_limit * area / 256, 1.0, area) : area;
  std::uint64_t clipped = 0;
  for (std::uint64_t& count : counts) {
    const std::uint64_t kept = std::min(count, static_cast<std::uint64_t>(most));
    clipped += count - kept;
    count = kept;
  }
  // What was clipped is shared equally, and the remainder goes to evenly spaced levels.
  const std::uint64_t rest = clipped % 256;
  for (std::uint64_t i = 0, step = 256 / std::max<std::uint64_t>(rest, 1); i < rest; ++i) {
    ++counts[i * step];
  }
  LevelTable table;
  const float scale = 255 / static_cast<float>(area);
  std::int64_t sum = 0;
  for (std::size_t level = 0; level < 256; ++level) {
    sum += static_cast<std::int64_t>(counts[level] + (clipped / 256));
    table[level] = to_pixel<std::uint8_t>(static_cast<float>(sum) * scale);
  }
  return table;
}

/// Fills a row of `cells` from the rows of tables above and below it.
void interleave_tables(const LevelTable* upper, const LevelTable* lower, TileAxis across,
                       std::span<CornerTable> cells) {
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    const auto [left, right] = across.ends_of(cell);
    const std::array tables = {upper[left], upper[right], lower[left], lower[right]};
    for (std::size_t level = 0; level < 256; ++level) {
      const auto corner = [&](std::size_t i) { return std::uint32_t{tables[i][level]} << (8 * i); };
      cells[cell][level] = corner(0) | corner(1) | corner(2) | corner(3);
    }
  }
}

void apply_tables(Band plane, TileAxis down, TileAxis across, const Canvas& canvas,
                  Scratch& scratch) {
  const auto width = static_cast<std::size_t>(canvas.width);
  const Band row(scratch.row, width * sizeof(std::uint32_t), 3);
  auto* const corners = row.row<std::uint32_t>(0);
  auto* const weights = row.row<std::uint32_t>(1);
  auto* const levels = row.row<std::uint8_t>(2);
  scratch.cells.resize(across.count + 1);
  scratch.cell_stops.assign(across.count + 1, 0);
  for (std::size_t x = 0; x < width; ++x) {
    const auto [cell, share] = across.locate(x);
    scratch.cell_stops[cell] = x + 1;
    weights[x] = static_cast<std::uint32_t>(to_pixel<std::int16_t>(share * 32768)) * 0x10001U;
  }
  for (std::size_t y = 0; std::cmp_less(y, canvas.height); ++y) {
    const auto [cell, share] = down.locate(y);
    if (y == 0 || cell != down.locate(y - 1).first) {
      const auto [upper, lower] = down.ends_of(cell);
      interleave_tables(&scratch.tables[upper * across.count],
                        &scratch.tables[lower * across.count], across, scratch.cells);
    }
    const auto* old = plane.row<std::uint8_t>(y);
    for (std::size_t i = 0, x = 0; i <= across.count; ++i) {
      const CornerTable& table = scratch.cells[i];
      const std::size_t stop = scratch.cell_stops[i];
#pragma GCC unroll 8
      for (; x < stop; ++x) {
        corners[x] = table[old[x]];
      }
    }
    HWY_DYNAMIC_DISPATCH(blend_corners)(corners, weights, to_pixel<std::int16_t>(share * 16384),
                                        width, levels);
    auto* out = canvas.row<std::uint8_t>(static_cast<std::int64_t>(y));
    if (canvas.channels == 3) {
      write_lightness({levels, width}, out);
    } else {
      std::copy_n(levels, width, out);
    }
  }
}

}  // namespace

void clahe(const Canvas& canvas, float clip_limit, int tiles_down, int tiles_across) {
  // If either side needs padding, OpenCV pads both, even one that its tiles already divide.
  const int extra = canvas.height % tiles_down != 0 || canvas.width % tiles_across != 0 ? 1 : 0;
  const std::int64_t tile_height = (canvas.height / tiles_down) + extra;
  const std::int64_t tile_width = (canvas.width / tiles_across) + extra;
  const TileAxis down{static_cast<std::size_t>(tiles_down), static_cast<std::size_t>(tile_height)};
  const TileAxis across{static_cast<std::size_t>(tiles_across),
                        static_cast<std::size_t>(tile_width)};
  auto& scratch = per_thread<Scratch>();
  const Band plane(scratch.plane, across.count * across.size, down.count * down.size);
  const PixelView padded =
      plane.view({.channels = 1}, down.count * down.size, across.count * across.size);
  fill_plane(canvas, plane, padded.height, padded.width);
  scratch.tables.clear();
  for (std::int64_t y = 0; y < padded.height; y += tile_height) {
    for (std::int64_t x = 0; x < padded.width; x += tile_width) {
      scratch.tables.push_back(
          table_of_tile(padded.crop({y, y + tile_height}, {x, x + tile_width}), clip_limit));
    }
  }
  apply_tables(plane, down, across, canvas, scratch);
}

}  // namespace dlcache
#endif
