// The transforms that combine several samples into one.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "dlcache/transforms/options.hpp"

namespace dlcache::transforms {

/// Tiles the sample and three others on a canvas of twice `size`. They meet at a random point in
/// the middle half of the canvas.
struct Mosaic {
  Size size;
  /// If this is empty, the fill is a grey of 114 out of 255.
  std::vector<double> fill = {};
  std::optional<std::int64_t> mask_fill = std::nullopt;
};

/// MixUp and CutMix mix in another sample, and turn a label into a float32 weight for each class.
/// They reject a label of -1, and any loaded field that they cannot mix, such as an array that
/// describes the whole sample.
struct MixUp {
  double alpha = 1;
  /// This defaults to the number of the cache's classes.
  std::optional<std::int64_t> num_classes = std::nullopt;
};

struct CutMix {
  double alpha = 1;
  std::optional<std::int64_t> num_classes = std::nullopt;
};

}  // namespace dlcache::transforms
