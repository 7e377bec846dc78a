// The transforms that work on a whole batch. None can be inside RandomApply or RandomChoice.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "dlcache/transforms/options.hpp"

namespace dlcache::transforms {

/// Says whether MixBatch draws once for a batch, for each pair of samples, or for each sample.
enum class MixMode : std::uint8_t { batch, pair, elem };

/// timm's Mixup. Sample i of a batch of B is mixed with sample B - 1 - i, so no other sample is
/// read. Labels and other fields are treated as by MixUp and CutMix.
struct MixBatch {
  /// An alpha of 0 switches that kind of mixing off.
  double mixup_alpha = 1;
  double cutmix_alpha = 0;
  /// If set, CutMix is on, and each side of its rectangle is a fraction of the image's side from
  /// this range.
  std::optional<std::array<double, 2>> cutmix_minmax = std::nullopt;
  /// `prob` is the probability of mixing at all, and `switch_prob` that of CutMix if both kinds are
  /// on.
  double prob = 1;
  double switch_prob = 0.5;
  MixMode mode = MixMode::batch;
  /// This fraction of each label is spread evenly over all classes, even if the sample is not
  /// mixed.
  double label_smoothing = 0.1;
  std::optional<std::int64_t> num_classes = std::nullopt;
};

/// Resizes all samples of a batch to one of `sizes`, which is drawn once for the batch.
struct ResizeBatch {
  std::vector<Size> sizes;
  Interpolation interpolation = Interpolation::bilinear;
  bool antialias = true;
};

/// Pads at the right and bottom, to the batch's largest height and width and then to a multiple. It
/// adds "image_size", each sample's height and width before padding. No geometric transform can
/// follow it.
struct PadBatch {
  std::int64_t multiple = 1;
  std::vector<double> fill = {0};
  /// Adds "pixel_mask", a boolean plane for each sample that is false in the padding.
  bool pixel_mask = true;
  std::optional<std::int64_t> mask_fill = std::nullopt;
};

}  // namespace dlcache::transforms
