#include "kernels/transpose.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/transpose.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {
namespace {

/// A square of one block a row. Past `rows` the last is read again, and only `columns` are stored.
template <typename T>
HWY_INLINE void transpose_square(const std::uint8_t* from, std::int64_t from_stride,
                                 std::int64_t rows, std::int64_t columns, std::uint8_t* to,
                                 std::int64_t to_stride) {
  constexpr std::size_t kSide = 16 / sizeof(T);
  const hn::FixedTag<T, kSide> d;
  std::array<hn::Vec<decltype(d)>, kSide> lines;
#pragma GCC unroll 16
  for (std::size_t i = 0; i < kSide; ++i) {
    lines[i] = hn::BitCast(d, hn::LoadU(block, from));
    from += static_cast<std::int64_t>(i) + 1 < rows ? from_stride : 0;
  }
#pragma GCC unroll 4
  for (std::size_t round = 1; round < kSide; round *= 2) {
    const auto before = lines;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kSide / 2; ++i) {
      lines[2 * i] = hn::InterleaveLower(d, before[i], before[i + (kSide / 2)]);
      lines[(2 * i) + 1] = hn::InterleaveUpper(d, before[i], before[i + (kSide / 2)]);
    }
  }
#pragma GCC unroll 16
  for (std::size_t i = 0; i < kSide; ++i) {
    if (const auto column = static_cast<std::int64_t>(i); column < columns) {
      hn::StoreU(hn::BitCast(block, lines[i]), block, to + (column * to_stride));
    }
  }
}

template <typename T>
void transpose_as(const Transposition job) {
  constexpr std::int64_t kSize = sizeof(T);
  constexpr std::int64_t kSide = 16 / kSize;
  const auto from = [&](std::int64_t y, std::int64_t x) {
    return static_cast<const std::uint8_t*>(job.from) + (y * job.from_stride) + (x * kSize);
  };
  const auto to = [&](std::int64_t y, std::int64_t x) {
    return static_cast<std::uint8_t*>(job.to) + (x * job.to_stride) + (y * kSize);
  };
  // The corner that squares cover. Where dense rows are shorter than a block, each is read or
  // written with the start of those that follow, so the last are left out.
  std::int64_t rows = job.rows;
  std::int64_t columns = job.columns;
  if (columns < kSide) {
    rows = job.from_stride == columns * kSize && rows >= 2 * kSide ? rows - kSide : 0;
  } else if (rows < kSide) {
    columns = job.to_stride == rows * kSize && columns >= 2 * kSide ? columns - kSide : 0;
  }
  const std::int64_t height = std::min(rows, kSide);
  const std::int64_t width = std::min(columns, kSide);
  // The last square of a row or column overlaps the one before.
  for (std::int64_t left = 0; left < columns; left += kSide) {
    for (std::int64_t top = 0; top < rows; top += kSide) {
      const std::int64_t y = std::min(top, rows - height);
      const std::int64_t x = std::min(left, columns - width);
      transpose_square<T>(from(y, x), job.from_stride, height, width, to(y, x), job.to_stride);
    }
  }
  for (std::int64_t x = rows < job.rows ? 0 : columns; x < job.columns; ++x) {
    for (std::int64_t y = rows < job.rows ? rows : 0; y < job.rows; ++y) {
      std::memcpy(to(y, x), from(y, x), sizeof(T));
    }
  }
}

}  // namespace

void transpose_any(const Transposition& job) {
  constexpr std::array kKernels = {transpose_as<std::uint8_t>, transpose_as<std::uint16_t>,
                                   transpose_as<std::uint32_t>};
  kKernels[static_cast<std::size_t>(job.element_bytes / 2)](job);
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dlcache {

HWY_EXPORT(transpose_any);

void transpose(const Transposition& job) { HWY_DYNAMIC_DISPATCH(transpose_any)(job); }

}  // namespace dlcache
#endif
