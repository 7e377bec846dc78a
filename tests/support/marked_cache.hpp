// A cache in which the pixels show where the labels are, so that a test can check one by the other.
#pragma once

#include "dlcache/dataset.hpp"
#include "dlcache/writer.hpp"
#include "support/values.hpp"

namespace dlcache::test {

inline constexpr std::int64_t kMarkedSamples = 6;
inline constexpr std::int64_t kMarkedHeight = 24;
inline constexpr std::int64_t kMarkedWidth = 32;

/// Sample i has a box of 8 × 8 pixels, i + 4 from the left and 6 from the top. The image is 200
/// there and 40 elsewhere, and the mask 1 and 0. The polygon is the box, and the keypoint its
/// centre.
inline Dataset marked_cache(const std::filesystem::path& path) {
  Writer writer(
      path,
      {fields::image("image"), fields::mask("mask"), fields::label("label"), fields::boxes("boxes"),
       fields::keypoints("keypoints", {kRagged, 1}), fields::polygons("polygons"),
       fields::text("text"), fields::array("video", DType::int64, {})},
      {.classes = {"a", "b", "c"}, .metadata = R"({"flip_index": [0]})"});
  for (std::int64_t i = 0; i < kMarkedSamples; ++i) {
    std::vector<std::uint8_t> image;
    std::vector<std::uint8_t> mask;
    for (std::int64_t at = 0; at < kMarkedHeight * kMarkedWidth; ++at) {
      const std::int64_t x = (at % kMarkedWidth) - i;
      const std::int64_t y = at / kMarkedWidth;
      mask.push_back(x >= 4 && x < 12 && y >= 6 && y < 14 ? 1 : 0);
      image.insert(image.end(), 3, mask.back() == 1 ? 200 : 40);
    }
    const auto left = static_cast<float>(i + 4);
    const float right = left + 8;
    writer.add(view_of({{"image", array_of(image, {kMarkedHeight, kMarkedWidth, 3})},
                        {"mask", array_of(mask, {kMarkedHeight, kMarkedWidth})},
                        {"label", label_of(i % 3)},
                        {"boxes", array_of<float>({left, 6, right, 14}, {1, 4})},
                        {"keypoints", array_of<float>({left + 4, 10, 2}, {1, 1, 3})},
                        {"polygons", array_of<float>({left, 6, 0, 0, right, 6, 0, 0, right, 14, 0,
                                                      0, left, 14, 0, 0},
                                                     {4, 4})},
                        {"text", text_array(std::to_string(i))},
                        {"video", label_of(i / 3)}}));
  }
  writer.close();
  return Dataset(path);
}

}  // namespace dlcache::test
