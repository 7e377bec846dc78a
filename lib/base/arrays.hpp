// Computes sizes and strides from shapes, and allocates arrays.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "dlcache/array.hpp"

namespace dlcache {

inline constexpr std::size_t kMaxAxes = 8;

/// No value or batch field is larger, so sums and products of checked sizes cannot overflow.
inline constexpr std::int64_t kMaxBytes = std::int64_t{1} << 48;

constexpr std::int64_t divide_up(std::int64_t count, std::int64_t step) {
  return (count + step - 1) / step;
}

constexpr std::int64_t round_up(std::int64_t count, std::int64_t step) {
  return divide_up(count, step) * step;
}

/// Returns the array's size in bytes, or nothing for a negative length or a size above kMaxBytes.
std::optional<std::size_t> checked_byte_size(DType dtype, std::span<const std::int64_t> shape);

/// Works like `checked_byte_size`, but throws Error instead of returning nothing.
std::size_t byte_size(DType dtype, std::span<const std::int64_t> shape);

bool is_floating(DType dtype);

/// Formats a shape for a message, such as "(None, 4)".
std::string describe_shape(std::span<const std::int64_t> shape);

/// Returns uninitialised memory that is aligned to a cache line.
std::shared_ptr<std::byte> allocate(std::size_t bytes);

/// Returns the strides in elements, not in bytes.
Shape c_order_strides(const Shape& shape);

/// Returns a C-order array over `data`, or over new uninitialised memory if `data` is null.
Array make_array(DType dtype, Shape shape, std::shared_ptr<std::byte> data = nullptr);

}  // namespace dlcache
