// Transforms are plain values. Those that torchvision v2 also has use its names, parameters and
// distributions. A Loader checks them when it is created, and applies them to all fields of a
// sample together. Each struct has the parameters of the Python class of the same name, whose
// docstring in lib/transforms is the full description.
//
// `fill` pads images, and has one value or one for each channel. `mask_fill` pads masks, and
// defaults to 0. torchvision pads masks with `fill` too, so a loader that loads a mask rejects a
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
  /// A weight for each transform. If it is empty, all are equally likely.
  std::vector<double> p = {};
};

/// Makes one view of the sample with each transform, which is usually a Compose. Earlier transforms
/// use the same random values in all views, while these and later ones draw their own for each
/// view. An array that transforms change appears once for each view, as "image.0", "image.1" and so
/// on.
struct MultiView {
  std::vector<Transform> transforms;
};

/// Applies mixing transforms in order. The other samples that one of them loads go through the
/// transforms before this list, but not through the earlier members of the list.
struct ComposeMixes {
  std::vector<Transform> transforms;
};

}  // namespace transforms

using transforms::Transform;

}  // namespace dlcache
