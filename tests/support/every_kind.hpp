// A schema with each kind of field, and samples for it.
#pragma once

#include <string>
#include <vector>

#include "dlcache/field.hpp"
#include "support/values.hpp"

namespace dlcache::test {

inline std::vector<Field> every_kind() {
  return {fields::image("image"),
          fields::image("depth", DType::uint16, 1),
          fields::mask("mask", DType::int32),
          fields::label("label"),
          fields::label("categories", true),
          fields::boxes("boxes"),
          fields::keypoints("keypoints", {kRagged, 2}),
          fields::polygons("polygons"),
          fields::array("fixed", DType::float16, {2, 3}),
          fields::array("ragged", DType::complex128, {kRagged, 2, kRagged}),
          fields::array("nothing", DType::float32, {0, 3}),
          fields::text("text"),
          fields::bytes("bytes")};
}

/// Every third one has no instances, and ragged values that are empty.
inline Sample sample_of_every_kind(std::int64_t number) {
  Random random{static_cast<std::uint64_t>(number)};
  const std::int64_t count = number % 3;
  const auto items = static_cast<std::size_t>(count);
  const std::int64_t height = 1 + random.below(5);
  const std::int64_t width = 1 + random.below(5);
  return {{"image", noise(DType::uint8, {height, width, 3}, random)},
          {"depth", noise(DType::uint16, {width, height, 1}, random)},
          {"mask", noise(DType::int32, {height, width}, random)},
          {"label", label_of(number - 1)},
          {"categories", array_of(std::vector(items, number), {count})},
          {"boxes", random_boxes(count, random)},
          {"keypoints", noise(DType::float32, {count, 2, 3}, random)},
          {"polygons", array_of(std::vector(items * 12, 0.0F), {count * 3, 4})},
          {"fixed", noise(DType::float16, {2, 3}, random)},
          {"ragged", noise(DType::complex128, {1 + (number % 2), 2, count}, random)},
          {"nothing", noise(DType::float32, {0, 3}, random)},
          {"text", text_array(count == 0 ? "" : "é" + std::to_string(number))},
          {"bytes", noise(DType::uint8, {count * 7}, random)}};
}

}  // namespace dlcache::test
