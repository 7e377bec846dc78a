// The transforms that go by a sample's instances. All of them need boxes.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dlcache/transforms/options.hpp"

namespace dlcache::transforms {

/// Pastes a rectangle of another sample where it hides no box, as Ultralytics' CutMix does. Nothing
/// is pasted if each of `attempts` rectangles meets a box, or if the rectangle brings no instance.
struct InstanceCutMix {
  double alpha = 1;
  std::int64_t attempts = 3;
  /// An instance comes along if this fraction of its box is in the rectangle.
  double min_visibility = 0.1;
  /// If set, this replaces `min_visibility` when the sample that is pasted into has a polygon.
  std::optional<double> min_polygon_visibility = std::nullopt;
  /// If true, a cut box shrinks to what is left of its polygon. Otherwise it is only clipped.
  bool fit_boxes = true;
};

/// Pastes instances by their polygons, as Ultralytics' CopyPaste does. The labels beneath them do
/// not change, and a sample without instances gets none.
struct CopyPaste {
  /// This fraction of the candidates is pasted, starting with those that overlap least.
  double share = 0.5;
  /// If true, the instances come from the sample's mirror image, and otherwise from another sample.
  bool mirror = true;
  /// A candidate's box covers less than this fraction of each of the sample's boxes.
  double max_overlap = 0.3;
  /// A pixel is also pasted if the polygon is this many pixels above, below or beside its centre.
  double margin = 0;
  /// This is as for RandomHorizontalFlip.
  std::optional<std::vector<std::int64_t>> flip_index = std::nullopt;
};

/// Keeps only instance number `instances[i]` of sample i. A subset that repeats each image can so
/// give a sample for each of its instances.
struct SelectInstance {
  std::vector<std::int64_t> instances;
};

/// Scales and shifts each box within the image, and moves no pixel. As in DeepLabCut, each draw is
/// from the part of the standard normal distribution that lies in its range.
struct RandomBoxJitter {
  /// The centre moves by up to this fraction of the box's width and height.
  double shift_factor = 0.1;
  double shift_prob = 0.25;
  /// The width and the height each get a factor from this range.
  std::array<double, 2> scale_factor = {0.75, 1.25};
  double scale_prob = 1;
};

/// Crops around the first instance's box and resizes to `size`, as DeepLabCut does for a top-down
/// model. The box first loses the fractions of its corner and of its size. If it is then empty, or
/// there is none, the result is all `fill`.
struct CropToBox {
  Size size;
  /// The crop reaches this many pixels beyond each side of the box.
  std::int64_t margin = 0;
  /// If true, the crop grows to the aspect ratio of `size`. Otherwise it is padded towards that.
  bool context = true;
  std::vector<double> fill = {0};
  std::optional<std::int64_t> mask_fill = std::nullopt;
  /// Names a loaded target that is given the left, top, right and bottom of the padded crop.
  std::optional<std::string> window_field = std::nullopt;
};

}  // namespace dlcache::transforms
