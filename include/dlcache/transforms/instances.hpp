// The transforms that depend on a sample's instances. All of them need boxes.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dlcache/transforms/options.hpp"

namespace dlcache::transforms {

/// Pastes a rectangle of another sample where it covers no box, as Ultralytics' CutMix does.
/// Nothing is pasted if all `attempts` rectangles overlap a box, or if the rectangle contains no
/// instance.
struct InstanceCutMix {
  double alpha = 1;
  std::int64_t attempts = 3;
  /// An instance is pasted if at least this fraction of its box is inside the rectangle.
  double min_visibility = 0.1;
  /// If set, this replaces `min_visibility` when the sample that is pasted into has a polygon.
  std::optional<double> min_polygon_visibility = std::nullopt;
  /// If true, a cut box shrinks to what is left of its polygon. Otherwise it is only clipped.
  bool fit_boxes = true;
};

/// Pastes instances, cut out along their polygons, as Ultralytics' CopyPaste does. The labels
/// beneath them do not change, and nothing is pasted into a sample without instances.
struct CopyPaste {
  /// This fraction of the candidates is pasted, starting with those that overlap least.
  double share = 0.5;
  /// If true, the instances come from the sample's mirror image, and otherwise from another sample.
  bool mirror = true;
  /// An instance is a candidate if its box covers less than this fraction of each of the sample's
  /// boxes.
  double max_overlap = 0.3;
  /// A pixel is also pasted if the polygon is this many pixels above, below or beside its centre.
  double margin = 0;
  /// The keypoints to swap in the mirror image, as in RandomHorizontalFlip.
  std::optional<std::vector<std::int64_t>> flip_index = std::nullopt;
};

/// Keeps only instance number `instances[i]` of sample i. With a subset that repeats each image,
/// this yields one sample for each instance.
struct SelectInstance {
  std::vector<std::int64_t> instances;
};

/// Scales and shifts each box within the image, without changing the pixels. As in DeepLabCut, each
/// amount is drawn from the standard normal distribution, truncated to its range.
struct RandomBoxJitter {
  /// The centre moves by up to this fraction of the box's width and height.
  double shift_factor = 0.1;
  double shift_prob = 0.25;
  /// The width and the height each get a factor from this range.
  std::array<double, 2> scale_factor = {0.75, 1.25};
  double scale_prob = 1;
};

/// Crops around the first instance's box and resizes to `size`, as DeepLabCut does for a top-down
/// model. The box's corner and size are first rounded down to whole pixels. If the box is then
/// empty, or there is none, the whole output is `fill`.
struct CropToBox {
  Size size;
  /// The crop reaches this many pixels beyond each side of the box.
  std::int64_t margin = 0;
  /// If true, the crop grows to the aspect ratio of `size`. Otherwise it is padded towards that.
  bool context = true;
  std::vector<double> fill = {0};
  std::optional<std::int64_t> mask_fill = std::nullopt;
  /// Names a loaded target field, which is overwritten with the left, top, right and bottom of the
  /// padded crop.
  std::optional<std::string> window_field = std::nullopt;
};

}  // namespace dlcache::transforms
