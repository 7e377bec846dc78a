// Typed N-dimensional arrays, as they enter and leave a cache. They are plain values with no locks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace dlcache {

/// An element type. All can be stored except `bfloat16`, which only a transform produces.
enum class DType : std::uint8_t {
  boolean,
  uint8,
  int8,
  uint16,
  int16,
  uint32,
  int32,
  uint64,
  int64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
};

/// Returns the size of one element in bytes.
std::size_t size_of(DType dtype);

/// Returns NumPy's name for the type.
std::string_view name_of(DType dtype);

template <typename T>
constexpr DType dtype_of() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8);
  if constexpr (std::is_same_v<T, bool>) {
    return DType::boolean;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? DType::float32 : DType::float64;
  } else if constexpr (sizeof(T) == 1) {
    return std::is_signed_v<T> ? DType::int8 : DType::uint8;
  } else if constexpr (sizeof(T) == 2) {
    return std::is_signed_v<T> ? DType::int16 : DType::uint16;
  } else if constexpr (sizeof(T) == 4) {
    return std::is_signed_v<T> ? DType::int32 : DType::uint32;
  } else {
    return std::is_signed_v<T> ? DType::int64 : DType::uint64;
  }
}

using Shape = std::vector<std::int64_t>;

/// The half-open range [start, stop) along one axis.
struct Slice {
  std::int64_t start = 0;
  std::int64_t stop = 0;

  [[nodiscard]] std::int64_t size() const { return stop - start; }
  bool operator==(const Slice&) const = default;
};

/// A view of the caller's elements, in C order. They must outlive the call that receives the view.
struct ArrayView {
  DType dtype = DType::uint8;
  Shape shape;
  std::span<const std::byte> bytes;

  /// Returns a view of the elements of a vector, array or span.
  template <typename Range>
  static ArrayView of(const Range& values, Shape shape) {
    const std::span all(values);
    return {dtype_of<typename decltype(all)::value_type>(), std::move(shape), std::as_bytes(all)};
  }

  /// Returns a view of a single number, such as a label.
  template <typename T>
  static ArrayView scalar(const T& value) {
    return of(std::span(&value, 1), {});
  }

  /// Returns a view of the value for a Text or Bytes field.
  static ArrayView text(std::string_view text) {
    return {DType::uint8, {static_cast<std::int64_t>(text.size())}, std::as_bytes(std::span(text))};
  }
};

/// A dense array that shares ownership of its elements through `data`. They are writable, and stay
/// valid after the dataset or loader that made them is destroyed.
struct Array {
  DType dtype = DType::uint8;
  Shape shape;
  /// Strides count elements. They are in C order, except for images in a channels-last batch.
  Shape strides;
  std::shared_ptr<std::byte> data;

  /// Returns the number of elements.
  [[nodiscard]] std::size_t size() const;

  /// Returns all elements in memory order. Throws std::invalid_argument unless T matches `dtype`.
  template <typename T>
  [[nodiscard]] std::span<T> values() const {
    if (dtype_of<T>() != dtype) {
      throw std::invalid_argument(
          "the requested element type does not match the array's dtype, which is " +
          std::string(name_of(dtype)));
    }
    return {reinterpret_cast<T*>(data.get()), size()};
  }
};

/// One sample's arrays, by field name. Text and Bytes values are one-dimensional uint8 arrays.
using Sample = std::map<std::string, Array, std::less<>>;
using SampleView = std::map<std::string, ArrayView, std::less<>>;

}  // namespace dlcache
