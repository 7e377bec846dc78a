#include "kernels/gather.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "base/per_thread.hpp"
#include "kernels/band.hpp"
#include "kernels/store_rows.hpp"
#include "kernels/transpose.hpp"

namespace dlcache {
namespace {

/// Enough for a transposition of bytes.
constexpr std::size_t kRowsAtOnce = 16;

/// Bytes from the source's corner.
using Offsets = std::span<const std::int64_t>;

struct Scratch {
  std::vector<std::int64_t> down, across;
  std::vector<std::uint8_t> band;
};

/// Returns the step between the offsets, if it is always the same.
std::optional<std::int64_t> find_offsets(std::span<const std::int32_t> places, std::int64_t unit,
                                         std::vector<std::int64_t>& offsets) {
  offsets.resize(places.size());
  std::ranges::transform(places, offsets.begin(), [&](std::int32_t place) { return place * unit; });
  const std::int32_t step = places.size() > 1 ? places[1] - places[0] : 1;
  const auto uneven = [&](std::int32_t a, std::int32_t b) { return b - a != step; };
  return std::ranges::adjacent_find(places, uneven) == places.end() ? std::optional(step * unit)
                                                                    : std::nullopt;
}

/// A few columns at a time, so that the source's lines stay in the cache whichever way it is read.
template <std::size_t kMove>
void move_pixels(const PixelView& source, Offsets down, Offsets across, Band band) {
  constexpr std::size_t kColumns = 8;
  const std::byte* const corner = source.data;
  const auto pixel = static_cast<std::size_t>(source.pixel_bytes());
  const std::int64_t last_safe = source.extent() - static_cast<std::int64_t>(pixel + kMove);
  for (std::size_t x = 0; x < across.size(); x += kColumns) {
    std::array<std::int64_t, kColumns> offsets = {};
    const std::size_t count = std::min(kColumns, across.size() - x);
    std::ranges::copy(across.subspan(x, count), offsets.begin());
    const std::int64_t limit = count < kColumns ? -1 : last_safe - std::ranges::max(offsets);
    for (std::size_t y = 0; y < down.size(); ++y) {
      const std::byte* from = corner + down[y];
      std::uint8_t* to = band.row<std::uint8_t>(y) + (x * pixel);
      if (down[y] <= limit) {
#pragma GCC unroll 8
        for (const std::int64_t offset : offsets) {
          move_pixel<kMove>(from + offset, pixel, to);
          to += pixel;
        }
      } else {
        for (std::size_t i = 0; i < count; ++i) {
          std::memcpy(to + (i * pixel), from + across[x + i], pixel);
        }
      }
    }
  }
}

}  // namespace

void gather(const PixelView& source, std::span<const std::int32_t> rows,
            std::span<const std::int32_t> columns, bool transposed, const PixelTarget& target) {
  auto& [down, across, memory] = per_thread<Scratch>();
  const std::int64_t pixel = source.pixel_bytes();
  auto step_down = find_offsets(rows, source.stride, down);
  auto step_across = find_offsets(columns, pixel, across);
  if (transposed) {
    std::swap(down, across);
    std::swap(step_down, step_across);
  }
  if (step_down && step_across == pixel) {
    store_rows({source.data + down[0] + across[0], source.dtype, std::ssize(down),
                std::ssize(across), source.channels, *step_down},
               0, target);
    return;
  }

  const Band band(memory, across.size() * static_cast<std::size_t>(pixel), kRowsAtOnce);
  const bool in_squares =
      step_across && std::abs(step_down.value_or(0)) == pixel && pixel <= 4 && pixel != 3;
  for (std::size_t top = 0; top < down.size(); top += kRowsAtOnce) {
    const Offsets part = Offsets(down).subspan(top, std::min(kRowsAtOnce, down.size() - top));
    if (in_squares) {
      const bool upwards = part.back() < part.front();
      transpose({source.data + std::min(part.front(), part.back()) + across[0], *step_across,
                 band.row<std::byte>(upwards ? part.size() - 1 : 0),
                 static_cast<std::int64_t>(band.stride) * (upwards ? -1 : 1), std::ssize(across),
                 std::ssize(part), pixel});
    } else {
      (pixel <= 8 ? move_pixels<8> : move_pixels<16>)(source, part, across, band);
    }
    store_rows(band.view(source, part.size(), across.size()), static_cast<std::int64_t>(top),
               target);
  }
}

}  // namespace dlcache
