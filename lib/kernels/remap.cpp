// Each line of the mesh is interpolated along x once, and each row of pixels blends the two lines
// around it. Vectors sample the pixels whose taps are well inside the source. The rest, and
// bilinear blends of anything but a few channels of uint8, are sampled one by one.
#include "kernels/remap.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

#include "base/per_thread.hpp"
#include "kernels/band.hpp"
#include "kernels/levels.hpp"
#include "kernels/rounding.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/remap.cpp"
#include <hwy/foreach_target.h>

#include "kernels/sample-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {
namespace {

/// Displacements and coordinates have 16 bits of fraction.
constexpr std::int32_t kOnePixel = 1 << 16;

/// A vector of pixels from column `x` on, with a bit for each that the vectors cannot sample and
/// for each that lands outside the source.
struct Misses {
  std::int64_t x;
  unsigned unsafe, outside;
};

struct Scratch {
  std::vector<std::uint8_t> lines, taps, rows;
  std::vector<std::size_t> cell_starts;
  std::vector<Misses> misses;
  /// These are the pixels of a row that the vectors left out: runs that land outside the source,
  /// and columns to sample one by one.
  std::vector<Slice> outside;
  std::vector<std::int64_t> columns;
};

/// Holds the displacements of one row of pixels at a time, from the top down.
class Field {
 public:
  Field(const MeshView& mesh, std::size_t width, Scratch& scratch) : mesh_(mesh) {
    const Band lines(scratch.lines, width * sizeof(float), 5);
    upper_ = {lines.row<float>(0), lines.row<float>(1)};
    lower_ = {lines.row<float>(2), lines.row<float>(3)};
    auto* shares = lines.row<float>(4);
    std::vector<std::size_t>& starts = scratch.cell_starts;
    starts.assign(mesh.xs.size(), width);
    starts[0] = 0;
    for (std::size_t x = 0, cell = 0; x < width; ++x) {
      const float centre = static_cast<float>(x) + 0.5F;
      while (is_past(mesh.xs, cell, centre)) {
        starts[++cell] = x;
      }
      shares[x] = share_in(mesh.xs, cell, centre);
    }
    shares_across_ = shares;
    cell_starts_ = starts;
    interpolate_line(0, upper_);
    interpolate_line(1, lower_);
  }

  void move_to(std::int64_t y) {
    const float centre = static_cast<float>(y) + 0.5F;
    while (is_past(mesh_.ys, cell_, centre)) {
      std::swap(upper_, lower_);
      interpolate_line(++cell_ + 1, lower_);
    }
    share_down_ = share_in(mesh_.ys, cell_, centre);
  }

  /// Returns the displacements along `axis` of as many pixels from `x` on as `d` has lanes.
  template <class D>
  [[nodiscard]] HWY_INLINE hn::Vec<D> at(D d, std::size_t axis, std::size_t x) const {
    const auto upper = hn::LoadU(d, upper_[axis] + x);
    const auto change = hn::Sub(hn::LoadU(d, lower_[axis] + x), upper);
    return hn::Add(upper, hn::Mul(change, hn::Set(d, share_down_)));
  }

 private:
  using Line = std::array<float*, 2>;

  static bool is_past(std::span<const float> lines, std::size_t cell, float place) {
    return cell + 2 < lines.size() && place >= lines[cell + 1];
  }

  static float share_in(std::span<const float> lines, std::size_t cell, float place) {
    const float size = lines[cell + 1] - lines[cell];
    return size > 0 ? (place - lines[cell]) / size : 0;
  }

  /// Each cell writes whole vectors, and the next cell overwrites what is too much.
  void interpolate_line(std::size_t line, Line out) const {
    const std::span<const std::size_t> starts = cell_starts_;
    const float* shares = shares_across_;
    const std::array nodes = {&mesh_.dx[line * starts.size()], &mesh_.dy[line * starts.size()]};
    const auto node = [&](std::size_t axis, std::size_t i) HWY_ATTR {
      return hn::Mul(hn::Set(f32, nodes[axis][i]), hn::Set(f32, kOnePixel));
    };
    std::array left = {node(0, 0), node(1, 0)};
    for (std::size_t i = 1, x = 0; i < starts.size(); ++i) {
      const std::array right = {node(0, i), node(1, i)};
      const std::size_t stop = starts[i];
      for (; x < stop; x += kPixels) {
        const F32 share = hn::LoadU(f32, shares + x);
        for (std::size_t axis = 0; axis < 2; ++axis) {
          hn::StoreU(hn::Add(left[axis], hn::Mul(hn::Sub(right[axis], left[axis]), share)), f32,
                     out[axis] + x);
        }
      }
      x = stop;
      left = right;
    }
  }

  MeshView mesh_;
  /// Cell i holds the pixels from `cell_starts_[i]` up to `cell_starts_[i + 1]`.
  std::span<const std::size_t> cell_starts_;
  const float* shares_across_;
  Line upper_, lower_;
  std::size_t cell_ = 0;
  float share_down_ = 0;
};

/// Blends the four pixels around (u, v), which is within half a pixel of the source's centres.
template <typename T>
HWY_INLINE void blend_one(const PixelView& source, double u, double v, T* out) {
  const auto locate = [](double place, std::int64_t size) {
    place = std::clamp(place - 0.5, 0.0, static_cast<double>(size - 1));
    const auto first = static_cast<std::int64_t>(place);
    return std::pair(first, static_cast<float>(place - static_cast<double>(first)));
  };
  const auto [x, across] = locate(u, source.width);
  const auto [y, down] = locate(v, source.height);
  // A second tap without weight may be outside the source, or a NaN.
  const auto along = [&, right = across](const T* value) {
    const auto left = static_cast<float>(value[0]);
    return right == 0 ? left
                      : (left * (1 - right)) + (static_cast<float>(value[source.channels]) * right);
  };
  for (std::int64_t c = 0, at = x * source.channels; c < source.channels; ++c, ++at) {
    const float upper = along(source.row<T>(y) + at);
    out[c] = to_pixel<T>(
        down == 0 ? upper : (upper * (1 - down)) + (along(source.row<T>(y + 1) + at) * down));
  }
}

template <typename T>
HWY_NOINLINE void sample_columns(PixelView source, const Field& field, bool bilinear, const T* fill,
                                 std::int64_t y, std::span<const std::int64_t> columns, T* row) {
  for (const std::int64_t x : columns) {
    const auto place = [&](std::size_t axis, std::int64_t own) HWY_ATTR {
      const double moved =
          hn::GetLane(field.at(hn::FixedTag<float, 1>(), axis, static_cast<std::size_t>(x)));
      return static_cast<double>(own) + 0.5 + (moved / kOnePixel);
    };
    const double u = place(0, x);
    const double v = place(1, y);
    const bool inside = u >= 0 && u < static_cast<double>(source.width) && v >= 0 &&
                        v < static_cast<double>(source.height);
    T* out = row + (x * source.channels);
    if (!inside) {
      std::copy_n(fill, source.channels, out);
    } else if (bilinear) {
      blend_one(source, u, v, out);
    } else {
      std::copy_n(source.row<T>(static_cast<std::int64_t>(v)) +
                      (static_cast<std::int64_t>(u) * source.channels),
                  source.channels, out);
    }
  }
}

/// Returns the column and the row of coordinates, as a pair of words.
HWY_INLINE U16 pixel_at(I32 u, I32 v) {
  return hn::OddEven(hn::BitCast(u16, v), hn::BitCast(u16, hn::ShiftRight<16>(u)));
}

HWY_INLINE auto is_within(U16 pixel, I16 last) {
  return hn::Eq(hn::BitCast(i32, hn::Min(pixel, hn::BitCast(u16, last))), hn::BitCast(i32, pixel));
}

/// Returns a bit for each lane.
template <class Mask>
HWY_INLINE unsigned bits_of(Mask mask) {
  std::array<std::uint8_t, 8> bytes = {};
  hn::StoreMaskBits(i32, mask, bytes.data());
  return bytes[0];
}

/// Finds the taps of row `y` of `from`, whose channels are bytes. A pixel with a tap outside the
/// source, or an offset above `last_offset`, gets an offset of 0 and is listed in `misses`.
/// Returns the end of that list.
template <bool kBilinear>
HWY_NOINLINE Misses* find_taps(const PixelView& from, Field field, std::int64_t y,
                               std::int64_t last_offset, Band taps, Misses* misses) {
  constexpr std::int32_t kStart = kBilinear ? 0 : kOnePixel / 2;
  const I16 last_pixel =
      word_pairs(static_cast<int>(from.width) - 1, static_cast<int>(from.height) - 1);
  const I16 last_tap = hn::Sub(last_pixel, hn::Set(i16, kBilinear ? 1 : 0));
  const I16 steps = word_pairs(static_cast<int>(from.channels), static_cast<int>(from.stride));
  const I32 limit = hn::Set(i32, static_cast<std::int32_t>(last_offset) + 1);
  const I32 row = hn::Set(i32, (static_cast<std::int32_t>(y) * kOnePixel) + kStart);
  I32 column = hn::Add(hn::ShiftLeft<16>(hn::Iota(i32, 0)), hn::Set(i32, kStart));
  const auto width = static_cast<std::size_t>(from.width);
  for (std::size_t x = 0; x < width; x += kPixels) {
    const I32 u = hn::Add(nearest_int(field.at(f32, 0, x)), column);
    const I32 v = hn::Add(nearest_int(field.at(f32, 1, x)), row);
    column = hn::Add(column, hn::Set(i32, kPixels * kOnePixel));
    const U16 tap = pixel_at(u, v);
    const I32 offset = multiply_pairs(hn::BitCast(i16, tap), steps);
    const auto safe = hn::And(is_within(tap, last_tap), hn::Lt(offset, limit));
    hn::Store(hn::IfThenElseZero(safe, offset), i32, taps.row<std::int32_t>(0) + x);
    if constexpr (kBilinear) {
      hn::Store(weights_of(u, v), i32, taps.row<std::int32_t>(1) + x);
    }
    if (!hn::AllTrue(i32, safe)) [[unlikely]] {
      const I32 rest = hn::Set(i32, (kOnePixel / 2) - kStart);
      const auto inside = is_within(pixel_at(hn::Add(u, rest), hn::Add(v, rest)), last_pixel);
      const unsigned lanes = (1U << std::min(kPixels, width - x)) - 1;
      *misses++ = {static_cast<std::int64_t>(x), ~bits_of(safe) & lanes, ~bits_of(inside) & lanes};
    }
  }
  return misses;
}

/// Sorts the missed pixels into `scratch.outside` and `scratch.columns`.
void sort_misses(std::span<const Misses> all, Scratch& scratch) {
  scratch.outside.clear();
  scratch.columns.clear();
  for (const auto [x, unsafe, outside] : all) {
    // Adding the lowest bit carries through the lowest run of ones.
    for (unsigned bits = outside; bits != 0; bits &= bits + (bits & -bits)) {
      const int first = std::countr_zero(bits);
      const Slice run{x + first, x + first + std::countr_one(bits >> first)};
      if (!scratch.outside.empty() && scratch.outside.back().stop == run.start) {
        scratch.outside.back().stop = run.stop;
      } else {
        scratch.outside.push_back(run);
      }
    }
    for (unsigned bits = unsafe & ~outside; bits != 0; bits &= bits - 1) {
      scratch.columns.push_back(x + std::countr_zero(bits));
    }
  }
}

HWY_NOINLINE void sample_taps(const PixelView from, bool bilinear, Band taps, std::uint8_t* out) {
  const auto width = static_cast<std::size_t>(from.width);
  const auto* offsets = taps.row<std::int32_t>(0);
  if (bilinear) {
    blend_taps(from, offsets, taps.row<std::int32_t>(1), width, out);
  } else if (from.channels == 1) {
    copy_taps<1>(from, offsets, width, out);
  } else {
    copy_taps<4>(from, offsets, width, out);
  }
}

}  // namespace

void remap_any(const PixelView& source, const MeshView& mesh, bool bilinear,
               std::span<const float> fill, const Canvas& target) {
  auto& scratch = per_thread<Scratch>();
  const auto width = static_cast<std::size_t>(source.width);
  Field field(mesh, width, scratch);
  PixelView bytes = source;
  bytes.channels = source.pixel_bytes();
  const auto row_bytes = static_cast<std::size_t>(bytes.width * bytes.channels);
  const std::int64_t last_offset = source.extent() - (bilinear ? source.stride + 8 : 4);
  // The vectors hold a column, a row and the stride in 16 bits each.
  const bool in_vectors = bytes.channels <= 4 && (!bilinear || source.dtype == DType::uint8) &&
                          std::min(source.height, source.width) > 1 && last_offset >= 0 &&
                          std::max({source.height, source.width, source.stride}) < 32768;
  const Band taps(scratch.taps, width * sizeof(std::int32_t), 2);
  const Band rows(scratch.rows, row_bytes, 2);
  auto* const sampled = rows.row<std::uint8_t>(0);
  const Canvas filled{rows.row<std::byte>(1), source.dtype, 1, source.width, source.channels};
  fill_pixels(filled, fill);
  scratch.misses.resize((width / kPixels) + 1);
  scratch.columns.resize(width);
  std::iota(scratch.columns.begin(), scratch.columns.end(), 0);
  for (std::int64_t y = 0; y < source.height; ++y) {
    field.move_to(y);
    if (in_vectors) {
      Misses* const misses = scratch.misses.data();
      sort_misses(
          {misses, (bilinear ? find_taps<true> : find_taps<false>)(bytes, field, y, last_offset,
                                                                   taps, misses)},
          scratch);
      sample_taps(bytes, bilinear, taps, sampled);
      auto* const out = target.row<std::byte>(y);
      std::memcpy(out, sampled, row_bytes);
      for (const Slice run : scratch.outside) {
        std::copy_n(filled.data, run.size() * bytes.channels, out + (run.start * bytes.channels));
      }
    }
    with_pixel_type(source.dtype, [&]<typename T>(T /*type*/) {
      sample_columns(source, field, bilinear, filled.row<T>(0), y, scratch.columns,
                     target.row<T>(y));
    });
  }
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dlcache {

HWY_EXPORT(remap_any);

void remap(const PixelView& source, const MeshView& mesh, bool bilinear,
           std::span<const float> fill, const Canvas& target) {
  HWY_DYNAMIC_DISPATCH(remap_any)(source, mesh, bilinear, fill, target);
}

}  // namespace dlcache
#endif
