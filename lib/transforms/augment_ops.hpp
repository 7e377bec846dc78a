// The operations that RandAugment and the other policies choose from. torchvision and timm give the
// same names to different magnitudes, so each has a function here.
#pragma once

#include <array>

#include "transforms/bind_context.hpp"
#include "transforms/parameters.hpp"

namespace dlcache {

template <>
struct Names<transforms::AugmentOp> {
  static constexpr std::array kAll = {"ShearX",
                                      "ShearY",
                                      "TranslateX",
                                      "TranslateY",
                                      "TranslateXRel",
                                      "TranslateYRel",
                                      "Rotate",
                                      "Brightness",
                                      "BrightnessIncreasing",
                                      "Color",
                                      "ColorIncreasing",
                                      "Contrast",
                                      "ContrastIncreasing",
                                      "Sharpness",
                                      "SharpnessIncreasing",
                                      "Posterize",
                                      "PosterizeIncreasing",
                                      "PosterizeOriginal",
                                      "Solarize",
                                      "SolarizeIncreasing",
                                      "SolarizeAdd",
                                      "AutoContrast",
                                      "Equalize",
                                      "Invert",
                                      "Desaturate",
                                      "GaussianBlur",
                                      "GaussianBlurRand",
                                      "Identity"};
};

/// Returns Pillow's sharpness, which multiplies each value's distance from a 3×3 mean by `factor`.
ops::Sharpen sharpness_op(double factor);

/// Holds a policy's interpolation and fills. It must outlive the plans that it changes.
class Augmenter {
 public:
  /// Checks the parameters that all policies have.
  template <typename T>
  static void check(const T& t) {
    check_fill_and_filter(t.fill, t.interpolation);
  }

  template <typename T>
  Augmenter(const T& t, BindContext& context)
      : interpolation_(t.interpolation), fills_(context.move_pixels(t.fill, t.mask_fill)) {
    context.require_levels(true);
  }

  /// The fourteen operations of torchvision's RandAugment and TrivialAugmentWide.
  static const std::array<transforms::AugmentOp, 14> kTorchvisionOps;

  /// Applies one of torchvision's operations. `amount` is from -1 to 1 of its range, which is
  /// TrivialAugmentWide's if `wide`.
  void apply_torchvision(BranchPlan& plan, transforms::AugmentOp op, double amount, bool wide,
                         Random& random) const;

  /// A magnitude of timm's, whose operations have their full strength at 10.
  struct Magnitude {
    double mean = 10;
    double deviation = 0;
    double max = 10;
  };

  /// Applies one of timm's operations.
  void apply_timm(BranchPlan& plan, transforms::AugmentOp op, Magnitude magnitude,
                  Random& random) const;

 private:
  static void check_fill_and_filter(std::span<const double> fill,
                                    transforms::Interpolation interpolation);

  /// `value` is in the operation's own units: a slope, pixels, degrees, a factor, the bits to drop,
  /// a level or a sigma.
  void apply(BranchPlan& plan, transforms::AugmentOp op, double value, Random& random) const;

  transforms::Interpolation interpolation_;
  Fills fills_;
};

}  // namespace dlcache
