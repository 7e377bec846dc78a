#include "transforms/augment_ops.hpp"

#include <algorithm>
#include <cmath>

#include "transforms/blur_weights.hpp"
#include "transforms/checks.hpp"
#include "transforms/draws.hpp"

namespace dlcache {
namespace {

using Augment = transforms::AugmentOp;

Matrix movement_of(Augment op, double value, const Rect& frame) {
  switch (op) {
    case Augment::shear_x:
      return {{1, value, 0, 0, 1, 0, 0, 0, 1}};
    case Augment::shear_y:
      return {{1, 0, 0, value, 1, 0, 0, 0, 1}};
    case Augment::translate_x:
    case Augment::translate_x_rel:
      return Matrix::shift(value, 0);
    case Augment::translate_y:
    case Augment::translate_y_rel:
      return Matrix::shift(0, value);
    default:
      return Matrix::shift(frame.right / 2, frame.bottom / 2) * Matrix::rotation(value) *
             Matrix::shift(-frame.right / 2, -frame.bottom / 2);
  }
}

PixelOp colour_op_of(Augment op, double value) {
  using enum Augment;
  const auto factor = static_cast<float>(value);
  switch (op) {
    case brightness:
    case brightness_increasing:
      return ops::ScaleLevels{factor};
    case color:
    case color_increasing:
    case desaturate:
      return ops::AdjustSaturation{factor};
    case contrast:
    case contrast_increasing:
      return ops::AdjustContrast{factor};
    case sharpness:
    case sharpness_increasing:
      return sharpness_op(value);
    case posterize:
    case posterize_increasing:
    case posterize_original:
      return ops::Posterize{static_cast<unsigned>(std::clamp(value, 0.0, 8.0))};
    case solarize:
    case solarize_increasing:
      return ops::Solarize{value};
    case solarize_add:
      return ops::SolarizeAdd{static_cast<unsigned>(value)};
    case auto_contrast:
      return ops::AutoContrast();
    case equalize:
      return ops::Equalize();
    case invert:
      return ops::ScaleLevels{-1, 255};
    default:
      return ops::SeparableBlur{pillow_weights(value), pillow_weights(value)};
  }
}

double torchvision_value(Augment op, double amount, bool wide, const Rect& frame) {
  using enum Augment;
  const auto shift = [&](double side) {
    return std::trunc(wide ? amount * 32 : amount * side * 150 / 331);
  };
  switch (op) {
    case shear_x:
    case shear_y:
      return (wide ? 0.99 : 0.3) * amount;
    case translate_x:
      return shift(frame.right);
    case translate_y:
      return shift(frame.bottom);
    case rotate:
      return (wide ? 135 : 30) * amount;
    case posterize:
      return std::rint((wide ? 6 : 4) * std::abs(amount));
    case solarize:
      return 255 * (1 - std::abs(amount));
    default:
      return 1 + ((wide ? 0.99 : 0.9) * amount);
  }
}

/// `level` is a tenth of the magnitude.
double timm_value(Augment op, double level, const Rect& frame, Random& random) {
  using enum Augment;
  const double amount = draw_sign(random) * level;
  const double threshold = std::min(std::floor(256 * level), 256.0);
  switch (op) {
    case shear_x:
    case shear_y:
      return 0.3 * amount;
    case translate_x:
    case translate_y:
      return std::floor(0.45 * std::min(frame.right, frame.bottom)) * amount;
    case translate_x_rel:
      return 0.45 * frame.right * amount;
    case translate_y_rel:
      return 0.45 * frame.bottom * amount;
    case rotate:
      return 30 * amount;
    case brightness:
    case color:
    case contrast:
    case sharpness:
      return 0.1 + (1.8 * level);
    case posterize:
      return 8 - std::floor(4 * level);
    case posterize_increasing:
      return 4 + std::floor(4 * level);
    case posterize_original:
      return 4 - std::floor(4 * level);
    case solarize:
      return threshold;
    case solarize_increasing:
      return 256 - threshold;
    case solarize_add:
      return std::min(std::floor(110 * level), 128.0);
    case desaturate:
      return std::max(0.5 - (0.5 * level), 0.0);
    case gaussian_blur:
      return std::min(0.1 + (1.9 * level), 2.0);
    case gaussian_blur_rand:
      return random.uniform(0.1, 2 * std::min(level, 1.0));
    default:
      return std::max(1 + (0.9 * amount), 0.1);
  }
}

}  // namespace

ops::Sharpen sharpness_op(double factor) {
  // The centre counts five times in the mean, and each neighbour once.
  const double outer = (1 - factor) / 13;
  return {static_cast<float>(factor + (5 * outer)), static_cast<float>(outer), true};
}

const std::array<Augment, 14> Augmenter::kTorchvisionOps = {
    Augment::shear_x,   Augment::shear_y,    Augment::translate_x, Augment::translate_y,
    Augment::rotate,    Augment::brightness, Augment::color,       Augment::contrast,
    Augment::sharpness, Augment::posterize,  Augment::solarize,    Augment::auto_contrast,
    Augment::equalize,  Augment::identity};

void Augmenter::check_fill_and_filter(std::span<const double> fill,
                                      transforms::Interpolation interpolation) {
  if (interpolation != transforms::Interpolation::random) {
    check_warp_filter(interpolation);
  }
  check_finite(fill, "fill");
}

void Augmenter::apply(BranchPlan& plan, Augment op, double value, Random& random) const {
  if (op <= Augment::rotate) {
    plan.warp(movement_of(op, value, plan.frame()), plan.height(), plan.width(),
              check_warp_filter(draw_filter(interpolation_, random)), fills_);
  } else if (op != Augment::identity) {
    // A later crop is not folded into this transform's warps, which would round otherwise.
    plan.add(colour_op_of(op, value), DependsOn::histogram);
  }
}

void Augmenter::apply_torchvision(BranchPlan& plan, Augment op, double amount, bool wide,
                                  Random& random) const {
  apply(plan, op, torchvision_value(op, amount, wide, plan.frame()), random);
}

void Augmenter::apply_timm(BranchPlan& plan, Augment op, Magnitude magnitude,
                           Random& random) const {
  constexpr double kUniformAbove = 100;
  const double drawn = magnitude.deviation > kUniformAbove
                           ? random.uniform(0, magnitude.mean)
                           : magnitude.mean + (magnitude.deviation * draw_normal(random));
  const double level = std::clamp(drawn, 0.0, magnitude.max) / 10;
  apply(plan, op, timm_value(op, level, plan.frame(), random), random);
}

}  // namespace dlcache
