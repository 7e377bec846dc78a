#include <cmath>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandAugment> {
  using T = transforms::RandAugment;
  static constexpr const char* kName = "RandAugment";
  static constexpr const char* kDoc =
      "Applies `num_ops` of torchvision's fourteen steps of geometry and colour, each drawn anew.";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("num_ops", t.num_ops);
    parameters.optional("magnitude", t.magnitude);
    parameters.optional("num_magnitude_bins", t.num_magnitude_bins);
    parameters.optional("interpolation", t.interpolation);
    parameters.optional("fill", t.fill);
    parameters.keyword_only();
    parameters.optional("mask_fill", t.mask_fill);
  }

  static void check(T& t) {
    check_between(real(t.num_ops), 0, 64, "num_ops");
    check_between(real(t.num_magnitude_bins), 2, 1e6, "num_magnitude_bins");
    check_between(real(t.magnitude), 0, real(t.num_magnitude_bins - 1), "magnitude");
    check_warp_filter(t.interpolation);
    check_finite(t.fill, "fill");
  }

  static auto bind(const T& t, BindContext& context) {
    context.require_levels(true);
    return [t, fills = context.move_pixels(t.fill, t.mask_fill),
            bilinear = check_warp_filter(t.interpolation)](BranchPlan& plan, Random random) {
      const double strength = real(t.magnitude) / real(t.num_magnitude_bins - 1);
      for (std::int64_t i = 0; i < t.num_ops; ++i) {
        const auto op = static_cast<Op>(random.below(static_cast<std::int64_t>(Op::identity) + 1));
        const double amount = random.below(2) == 0 ? strength : -strength;
        if (op <= Op::rotate) {
          plan.warp(movement(op, amount, plan.frame()), plan.height(), plan.width(), bilinear,
                    fills);
        } else if (op != Op::identity) {
          // A later crop is not folded into this transform's warps, which would round otherwise.
          plan.add(colour_op(op, amount), DependsOn::histogram);
        }
      }
    };
  }

 private:
  enum class Op : std::uint8_t {
    shear_x,
    shear_y,
    shift_x,
    shift_y,
    rotate,
    brightness,
    saturation,
    contrast,
    sharpness,
    posterize,
    solarize,
    stretch,
    equalize,
    identity
  };

  /// `amount` is from -1 to 1, here and below.
  static Matrix movement(Op op, double amount, const Rect& frame) {
    const auto shift = [&](double side) { return std::trunc(amount * side * 150 / 331); };
    switch (op) {
      case Op::shear_x:
        return {{1, 0.3 * amount, 0, 0, 1, 0, 0, 0, 1}};
      case Op::shear_y:
        return {{1, 0, 0, 0.3 * amount, 1, 0, 0, 0, 1}};
      case Op::shift_x:
        return Matrix::shift(shift(frame.right), 0);
      case Op::shift_y:
        return Matrix::shift(0, shift(frame.bottom));
      default:
        return Matrix::shift(frame.right / 2, frame.bottom / 2) * Matrix::rotation(30 * amount) *
               Matrix::shift(-frame.right / 2, -frame.bottom / 2);
    }
  }

  static PixelOp colour_op(Op op, double amount) {
    const auto factor = static_cast<float>(1 + (0.9 * amount));
    switch (op) {
      case Op::brightness:
        return ops::ScaleLevels{factor};
      case Op::saturation:
        return ops::AdjustSaturation{factor};
      case Op::contrast:
        return ops::AdjustContrast{factor};
      case Op::sharpness:
        return ops::AdjustSharpness{factor};
      case Op::posterize:
        return ops::Posterize{static_cast<unsigned>(std::rint(4 * std::abs(amount)))};
      case Op::solarize:
        return ops::Solarize{255 * (1 - std::abs(amount))};
      case Op::stretch:
        return ops::AutoContrast();
      default:
        return ops::Equalize();
    }
  }
};

template struct Registered<transforms::RandAugment>;

}  // namespace dlcache
