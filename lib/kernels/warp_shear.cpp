#include "kernels/warp_shear.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <vector>

#include "base/per_thread.hpp"
#include "kernels/band.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/warp_shear.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {
namespace {

/// A coordinate, as its first tap and the sizes of its four weights out of 32768. The outer two
/// weights are negative.
struct Place {
  std::int64_t first;
  std::array<std::uint16_t, 4> weights;

  explicit Place(double coordinate) {
    const std::int64_t fixed = std::llrint(coordinate * 32768);
    const std::int64_t t = fixed & 32767;
    const std::int64_t early = (t * (32768 - t) * (32768 - t)) >> 30;
    const std::int64_t late = (t * t * (32768 - t)) >> 30;
    first = fixed >> 15;
    weights = {static_cast<std::uint16_t>(early), static_cast<std::uint16_t>(32768 - t + early),
               static_cast<std::uint16_t>(t + late), static_cast<std::uint16_t>(late)};
  }
};

/// Up to five neighbouring columns that slide by the same number of rows, and so move as one.
struct Strip {
  /// These are the byte offsets of its first column: in the blended rows, and in a target row.
  std::int64_t from, to;
};

struct Scratch {
  std::vector<std::uint8_t> weights, blended, aside;
  std::vector<Strip> strips;
  std::vector<std::size_t> strip_of;
};

/// Blends four runs that start `step` bytes apart, in whole vectors. `weight(k, x, half)` gives the
/// weights of tap k, for the even or the odd bytes of the vector at `x`.
template <typename Weight>
HWY_INLINE void blend_runs(const std::uint8_t* in, std::int64_t step, const Weight& weight,
                           std::size_t bytes, std::uint8_t* out) {
  for (std::size_t x = 0; x < bytes; x += kVectorBytes) {
    const auto level = [&](std::size_t half) HWY_ATTR {
      const auto tap = [&](std::int64_t k) HWY_ATTR {
        const U16 pairs = hn::BitCast(u16, hn::LoadU(u8, in + (k * step) + x));
        const U16 shifted =
            half == 0 ? hn::ShiftLeft<8>(pairs) : hn::And(pairs, hn::Set(u16, 0xff00));
        return hn::MulHigh(shifted, weight(static_cast<std::size_t>(k), x, half));
      };
      const U16 sum = hn::SaturatedSub(hn::Add(hn::Add(tap(1), tap(2)), hn::Set(u16, 64)),
                                       hn::Add(tap(0), tap(3)));
      return hn::Min(hn::ShiftRight<7>(sum), hn::Set(u16, 255));
    };
    hn::Store(join_bytes(level(0), level(1)), u8, out + x);
  }
}

void slide_rows(const PixelView& from, const WarpMatrix& m, std::span<const Slice> spans,
                const Canvas& target, std::uint8_t* aside) {
  for (std::int64_t y = 0; y < target.height; ++y) {
    const Slice span = spans[static_cast<std::size_t>(y)];
    if (span.size() <= 0) {
      continue;
    }
    const Place place(multiply(m, span.start, y)[0]);
    const auto bytes = static_cast<std::size_t>(3 * span.size());
    blend_runs(
        from.row<std::uint8_t>(y + std::llrint(m[5]) + 1) + (3 * place.first), 3,
        [=](std::size_t k, std::size_t /*x*/, std::size_t /*half*/)
            HWY_ATTR { return hn::Set(u16, place.weights[k]); },
        bytes, aside);
    std::memcpy(target.row<std::uint8_t>(y) + (3 * span.start), aside, bytes);
  }
}

/// Each column is first blended where it is, with its own weights, and then moved by whole rows.
void slide_columns(const PixelView& from, const WarpMatrix& m, std::span<const Slice> spans,
                   const Canvas& target, Scratch& scratch, std::uint8_t* aside) {
  // Column x of the blended rows belongs to the target's column x + `left`.
  const std::int64_t left = -std::llrint(m[2]);
  const auto width = static_cast<std::size_t>(from.width - 3);
  const auto height = static_cast<std::size_t>(from.height - 3);
  const Band weights(scratch.weights, 3 * width, 8);
  const Band blended(scratch.blended, 3 * width, height);
  const auto stride = static_cast<std::int64_t>(blended.stride);
  scratch.strips.clear();
  scratch.strip_of.resize(width);
  for (std::size_t x = 0; x < width; ++x) {
    const auto column = static_cast<std::int64_t>(x);
    const Place place(multiply(m, column + left, 0)[1]);
    for (std::size_t at = 3 * x; at < 3 * (x + 1); ++at) {
      for (std::size_t k = 0; k < 4; ++k) {
        weights.row<std::uint16_t>((2 * k) + (at % 2))[at / 2] = place.weights[k];
      }
    }
    const Strip own{(place.first * stride) + (3 * column), 3 * column};
    const Strip last = x == 0 ? own : scratch.strips.back();
    if (x == 0 || own.from - last.from != own.to - last.to || own.to - last.to >= 15) {
      scratch.strips.push_back(own);
    }
    scratch.strip_of[x] = scratch.strips.size() - 1;
  }
  for (std::size_t y = 0; y < height; ++y) {
    blend_runs(
        from.row<std::uint8_t>(static_cast<std::int64_t>(y)) + 3, from.stride,
        [=](std::size_t k, std::size_t x, std::size_t half) HWY_ATTR {
          return hn::Load(u16, weights.row<std::uint16_t>((2 * k) + half) + (x / 2));
        },
        3 * width, blended.row<std::uint8_t>(y));
  }
  for (std::int64_t y = 0; y < target.height; ++y) {
    const Slice span = spans[static_cast<std::size_t>(y)];
    if (span.size() <= 0) {
      continue;
    }
    const std::size_t first = scratch.strip_of[static_cast<std::size_t>(span.start - left)];
    const std::size_t last = scratch.strip_of[static_cast<std::size_t>(span.stop - 1 - left)];
    for (const Strip strip : std::span(scratch.strips).subspan(first, last + 1 - first)) {
      std::memcpy(aside + strip.to, blended.data + ((y * stride) + strip.from), 16);
    }
    std::copy_n(aside + (3 * (span.start - left)), 3 * span.size(),
                target.row<std::uint8_t>(y) + (3 * span.start));
  }
}

}  // namespace

void shear_any(const PixelView& from, const WarpMatrix& m, bool along_x,
               std::span<const Slice> spans, const Canvas& target) {
  auto& scratch = per_thread<Scratch>();
  const Band aside(scratch.aside, 3 * static_cast<std::size_t>(from.width), 1);
  if (along_x) {
    slide_rows(from, m, spans, target, aside.data);
  } else {
    slide_columns(from, m, spans, target, scratch, aside.data);
  }
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dlcache {

HWY_EXPORT(shear_any);

bool shear_cubic(const PixelView& from, const WarpMatrix& m, std::span<const Slice> spans,
                 const Canvas& target) {
  // A matrix that was inverted or composed is seldom exact. Across the target, these differences
  // add up to far less than the 2^-16 of a pixel that would round to another tap.
  const double slack = 0x1p-20 / static_cast<double>(target.height + target.width);
  const auto is = [&](std::size_t at, double value) { return std::abs(m[at] - value) < slack; };
  const bool along_x = is(3, 0) && is(5, std::rint(m[5]));
  const bool along_y = is(1, 0) && is(2, std::rint(m[2]));
  if (m[6] != 0 || m[7] != 0 || m[8] != 1 || !is(0, 1) || !is(4, 1) || (!along_x && !along_y)) {
    return false;
  }
  HWY_DYNAMIC_DISPATCH(shear_any)(from, m, along_x, spans, target);
  return true;
}

}  // namespace dlcache
#endif
