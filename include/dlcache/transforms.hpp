// Transforms are plain values, with the names, parameters and distributions of torchvision v2's
// where it has them. A Loader checks them when it is made, and runs them on all fields of a sample
// at once.
//
// `fill` pads images, and has one value or one for each channel. `mask_fill` pads masks, and
// defaults to 0. torchvision pads masks with `fill` too, so a loader that loads a mask refuses a
// `fill` other than 0 unless `mask_fill` is also set.
#pragma once

#include <variant>
#include <vector>

#include "dlcache/transforms/batch.hpp"
#include "dlcache/transforms/callback.hpp"
#include "dlcache/transforms/colour.hpp"
#include "dlcache/transforms/geometry.hpp"
#include "dlcache/transforms/instances.hpp"
#include "dlcache/transforms/labels.hpp"
#include "dlcache/transforms/mixing.hpp"
#include "dlcache/transforms/policies.hpp"
#include "dlcache/transforms/warps.hpp"

namespace dlcache {
namespace transforms {

struct Compose;
struct RandomApply;
struct RandomChoice;
struct MultiView;
struct ComposeMixes;

/// Holds any one transform. Later releases may add alternatives.
using Transform = std::variant<
    Resize, CenterCrop, RandomCrop, RandomResizedCrop, RandomHorizontalFlip, RandomVerticalFlip,
    ToDtype, Normalize, Pad, PadIfNeeded, LetterBox, RandomAffine, RandomRotation, RandomRotate90,
    RandomPerspective, Mosaic, RandomKeypointCrop, SanitizeBoundingBoxes, PadInstances,
    RenderPolygons, RandomHSV, ColorJitter, RandomEqualize, Grayscale, RandomGrayscale,
    GaussianBlur, MotionBlur, GaussianNoise, RandomErasing, MixUp, CutMix, RandAugment, Compose,
    RandomApply, RandomChoice, RenderKeypoints, MultiView, MixBatch, ResizeBatch, PadBatch,
    RandomShortestSize, RandomResize, ScaleJitter, ResizeKeepRatio, TrimBorder, RandomSizeCrop,
    FixedSizeCrop, RandomIoUCrop, RandomZoomOut, ElasticTransform, GridDistortion,
    RandomPhotometricDistort, RandomBrightnessContrast, RandomGamma, RandomInvert, RandomSolarize,
    RandomPosterize, RandomAutocontrast, CLAHE, RandomAdjustSharpness, Sharpen, Blur,
    TrivialAugmentWide, AutoAugment, TimmRandAugment, TimmAutoAugment, ConvertBoundingBoxFormat,
    InstanceCutMix, CopyPaste, ComposeMixes, SelectInstance, RandomBoxJitter, CropToBox, Callback>;

struct Compose {
  std::vector<Transform> transforms;
};

struct RandomApply {
  std::vector<Transform> transforms;
  double p = 0.5;
};

struct RandomChoice {
  std::vector<Transform> transforms;
  /// Gives each transform a weight. If it is empty, all are equally likely.
  std::vector<double> p = {};
};

/// Makes a view of the sample with each transform, which is usually a Compose. The steps before it
/// have the same draws in all views. Its own and those after it have separate draws in each. An
/// array that transforms change comes once for each view, with its number, as in "image.0".
struct MultiView {
  std::vector<Transform> transforms;
};

/// Runs mixing transforms in order. Their other samples go through the steps before this list, but
/// not through its earlier members, as they would in a Compose.
struct ComposeMixes {
  std::vector<Transform> transforms;
};

}  // namespace transforms

using transforms::Transform;

}  // namespace dlcache
