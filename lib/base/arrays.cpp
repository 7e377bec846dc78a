#include "base/arrays.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <new>

#include "base/errors.hpp"
#include "base/names.hpp"

namespace dlcache {

std::size_t size_of(DType dtype) {
  constexpr std::array<std::size_t, 15> kSizes = {1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8, 8, 16};
  return kSizes.at(static_cast<std::size_t>(dtype));
}

std::string_view name_of(DType dtype) { return name_of<DType>(dtype); }

std::size_t Array::size() const { return byte_size(DType::uint8, shape); }

std::optional<std::size_t> checked_byte_size(DType dtype, std::span<const std::int64_t> shape) {
  // Empty axes are left out of the product, so that strides cannot overflow either.
  auto bytes = static_cast<std::int64_t>(size_of(dtype));
  bool empty = false;
  for (const std::int64_t length : shape) {
    empty |= length == 0;
    if (length < 0 || __builtin_mul_overflow(bytes, std::max<std::int64_t>(length, 1), &bytes) ||
        bytes > kMaxBytes) {
      return std::nullopt;
    }
  }
  return empty ? 0 : static_cast<std::size_t>(bytes);
}

std::size_t byte_size(DType dtype, std::span<const std::int64_t> shape) {
  const auto bytes = checked_byte_size(dtype, shape);
  if (!bytes) {
    fail("the array shape ({}) has a negative length or is too large", fmt::join(shape, ", "));
  }
  return *bytes;
}

bool is_floating(DType dtype) {
  return dtype == DType::float16 || dtype == DType::bfloat16 || dtype == DType::float32 ||
         dtype == DType::float64;
}

std::string describe_shape(std::span<const std::int64_t> shape) {
  std::string text;
  for (const std::int64_t length : shape) {
    text += (text.empty() ? "" : ", ") + (length == -1 ? "None" : std::to_string(length));
  }
  return "(" + text + (shape.size() == 1 ? ",)" : ")");
}

std::shared_ptr<std::byte> allocate(std::size_t bytes) {
  constexpr std::align_val_t kLine{64};
  return {static_cast<std::byte*>(::operator new(bytes, kLine)),
          [](std::byte* data) { ::operator delete(data, kLine); }};
}

Shape c_order_strides(const Shape& shape) {
  Shape strides(shape.size());
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

Array make_array(DType dtype, Shape shape, std::shared_ptr<std::byte> data) {
  const std::size_t bytes = byte_size(dtype, shape);
  Shape strides = c_order_strides(shape);
  return {dtype, std::move(shape), std::move(strides), data ? std::move(data) : allocate(bytes)};
}

}  // namespace dlcache
