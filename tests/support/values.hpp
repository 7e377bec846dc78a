// Making arrays, and comparing them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "base/arrays.hpp"
#include "base/random.hpp"
#include "dlcache/array.hpp"

namespace dlcache::test {

inline void fill_noise(std::span<std::byte> bytes, Random& random) {
  std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random.bits()); });
}

inline std::span<std::byte> bytes_in(const Array& array) {
  return {array.data.get(), array.size() * size_of(array.dtype)};
}

/// Random bytes, whatever the type.
inline Array noise(DType dtype, const Shape& shape, Random& random) {
  Array array = make_array(dtype, shape);
  fill_noise(bytes_in(array), random);
  return array;
}

template <typename T>
Array array_of(const std::vector<T>& values, const Shape& shape) {
  Array array = make_array(dtype_of<T>(), shape);
  std::ranges::copy(values, array.values<T>().begin());
  return array;
}

/// Boxes that a Writer accepts.
inline Array random_boxes(std::int64_t count, Random& random) {
  Array boxes = make_array(DType::float32, {count, 4});
  const auto values = boxes.values<float>();
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = (static_cast<float>(random.below(64)) / 16) + (i % 4 < 2 ? -1 : values[i - 2]);
  }
  return boxes;
}

inline Array label_of(std::int64_t label) { return array_of<std::int64_t>({label}, {}); }

inline Array text_array(std::string_view text) {
  return array_of<std::uint8_t>({text.begin(), text.end()}, {std::ssize(text)});
}

inline SampleView view_of(const Sample& sample) {
  SampleView view;
  for (const auto& [name, array] : sample) {
    view[name] = {array.dtype, array.shape, bytes_in(array)};
  }
  return view;
}

inline bool same(const Array& a, const Array& b) {
  return a.dtype == b.dtype && a.shape == b.shape && a.strides == b.strides &&
         std::ranges::equal(bytes_in(a), bytes_in(b));
}

inline bool same(const Sample& a, const Sample& b) {
  return std::ranges::equal(a, b, [](const auto& one, const auto& other) {
    return one.first == other.first && same(one.second, other.second);
  });
}

}  // namespace dlcache::test
