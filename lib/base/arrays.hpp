// Arithmetic on shapes, and making arrays.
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

/// Nothing for a negative length or more than kMaxBytes.
std::optional<std::size_t> checked_byte_size(DType dtype, std::span<const std::int64_t> shape);

/// The same, but throws Error instead.
std::size_t byte_size(DType dtype, std::span<const std::int64_t> shape);

bool is_floating(DType dtype);

/// Such as "(None, 4)".
std::string describe_shape(std::span<const std::int64_t> shape);

/// Uninitialised, and aligned to a cache line.
std::shared_ptr<std::byte> allocate(std::size_t bytes);

/// In elements.
Shape c_order_strides(const Shape& shape);

/// A C-order array over `data`, or over new uninitialised memory.
Array make_array(DType dtype, Shape shape, std::shared_ptr<std::byte> data = nullptr);

}  // namespace dlcache
