// Cuts an N-dimensional value into chunks, and copies between overlapping parts of it.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/arrays.hpp"
#include "codec/codec.hpp"
#include "dlcache/field.hpp"

namespace dlcache {

/// A vector of up to kMaxAxes items, one for each axis, that never allocates.
template <typename T>
class PerAxis {
 public:
  PerAxis() = default;
  explicit PerAxis(std::span<const T> items) : size_(items.size()) {
    std::ranges::copy(items, items_.begin());
  }

  void push_back(const T& item) { items_.at(size_++) = item; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] const T* begin() const { return items_.data(); }
  [[nodiscard]] const T* end() const { return items_.data() + size_; }
  T& operator[](std::size_t axis) { return items_[axis]; }
  const T& operator[](std::size_t axis) const { return items_[axis]; }
  bool operator==(const PerAxis& other) const { return std::ranges::equal(*this, other); }

 private:
  std::array<T, kMaxAxes> items_ = {};
  std::size_t size_ = 0;
};

/// Extents are a shape. A Box is a region of a value, with one range for each axis.
using Extents = PerAxis<std::int64_t>;
using Box = PerAxis<Slice>;

Box whole(const Extents& shape);
Extents shape_of(const Box& box);

/// Copies the elements that two boxes share. `from` and `to` each hold their box in C order.
void copy_overlap(const std::byte* from, const Box& from_box, std::byte* to, const Box& to_box,
                  std::size_t element_bytes);

/// Describes the overlap of an image's or a mask's `chunk` with `region`, for a decoder. `out`
/// holds `region` in C order, with its rows `row_stride` bytes apart. The two boxes must overlap.
DecodeRegion decode_region_of(const Box& chunk, const Box& region, std::byte* out,
                              std::size_t element_bytes, std::int64_t row_stride);

/// Divides `shape` into chunks, which are numbered in C order and cut short at the far edges.
struct Grid {
  Extents shape;
  Extents chunk;

  [[nodiscard]] std::int64_t chunks() const;

  /// Calls `visit(number, box)` for each chunk that overlaps `region`, in order.
  template <typename Visit>
  void for_each(const Box& region, const Visit& visit) const {
    Box box = region;
    descend(region, visit, box, 0, 0);
  }

 private:
  template <typename Visit>
  void descend(const Box& region, const Visit& visit, Box& box, std::size_t axis,
               std::int64_t number) const {
    if (axis == shape.size()) {
      visit(number, box);
      return;
    }
    const std::int64_t step = chunk[axis];
    const Slice wanted = region[axis];
    for (std::int64_t i = wanted.start / step; wanted.size() > 0 && i * step < wanted.stop; ++i) {
      box[axis] = {i * step, std::min((i + 1) * step, shape[axis])};
      descend(region, visit, box, axis + 1, (number * divide_up(shape[axis], step)) + i);
    }
  }
};

/// Returns whether a value gets chunks of its own, rather than a place in a row group.
bool is_large(const Field& field, std::size_t bytes);

/// Chooses the chunks in which a large value is written. Readers use whatever grid was recorded.
Grid choose_grid(const Field& field, const Extents& shape);

}  // namespace dlcache
