#include <cmath>
#include <numbers>

#include "transforms/instance_checks.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomAffine> {
  using T = transforms::RandomAffine;
  static constexpr const char* kName = "RandomAffine";
  static constexpr const char* kDoc = R"(
Shears, rotates, scales and translates the sample by random amounts.

It matches torchvision's `RandomAffine`. The parameters `size`, `perspective` and `size_field`
are additions, which YOLO's and DeepLabCut's augmentations need.

Args:
    degrees: The `(min, max)` range of the angle in degrees, within -3600 to 3600. One number
        `d` means `(-d, d)`. A positive angle rotates clockwise.
    translate: The maximum `(x, y)` translation in either direction, as fractions of the
        output's width and height, each from 0 to 1. None does not translate.
    scale: The `(min, max)` range of the scale factor, within 0.001 to 1000. None does not
        scale.
    shear: The range of the shear in degrees, within -89 to 89. One number `s` means `(-s, s)`
        along x. Two numbers are a range along x, and four are a range along x followed by a
        range along y. None does not shear.
    interpolation: `"nearest"`, `"bilinear"` or `"bicubic"`, or the same `InterpolationMode`.
    fill: The value for image pixels that the input does not cover, as one number or one for
        each channel. torchvision's dict form sets `mask_fill` too.
    center: The `(x, y)` centre of the transformation in pixels, or None for the centre of the
        image.
    size: The `(height, width)` of the output in pixels, or one number for a square. Each is
        from 1 to 65535. The output is centred on the input. None keeps the input's size.
    mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
        mask is loaded and you set a `fill` other than 0, you must set this too.
    perspective: The strength of YOLO's perspective distortion, from 0 to 1. A typical value is
        0.0005. Before the other changes, each point's offset `(x, y)` from the centre is
        divided by `1 + a * x + b * y`, where `a` and `b` are drawn from
        `(-perspective, perspective)`. The resulting change in a box's area counts towards its
        visibility in `SanitizeBoundingBoxes`.
    size_field: The name of a loaded `Target` field that holds the output's height and width for
        each sample, or None. It cannot be combined with `size`.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("degrees", t.degrees);
    parameters.optional("translate", t.translate);
    parameters.optional("scale", t.scale);
    parameters.optional("shear", t.shear);
    parameters.optional("interpolation", t.interpolation);
    parameters.optional("fill", t.fill);
    parameters.optional("center", t.center);
    parameters.keyword_only();
    parameters.optional("size", t.size);
    parameters.optional("mask_fill", t.mask_fill);
    parameters.optional("perspective", t.perspective);
    parameters.optional("size_field", t.size_field);
  }

  static void check(T& t) {
    check_reach(t.degrees, 0, -3600, 3600, "degrees");
    for (const double share : t.translate.value_or(std::array{0.0, 0.0})) {
      check_between(share, 0, 1, "translate");
    }
    check_interval(t.scale.value_or(std::array{1.0, 1.0}), 1e-3, 1e3, "scale");
    transforms::Range across = t.shear.empty() ? transforms::Range{0} : t.shear;
    transforms::Range down = {0, 0};
    if (across.size() == 4) {
      down = {across[2], across[3]};
      across.resize(2);
    }
    check_reach(across, 0, -89, 89, "shear");
    check_reach(down, 0, -89, 89, "shear");
    t.shear = {across[0], across[1], down[0], down[1]};
    check_warp_filter(t.interpolation);
    check_finite(t.fill, "fill");
    for (const double place : t.center.value_or(std::array{0.0, 0.0})) {
      check_between(place, -1e6, 1e6, "center");
    }
    if (!t.size.empty()) {
      check_size(t.size);
    }
    check_between(t.perspective, 0, 1, "perspective");
    if (t.size_field && !t.size.empty()) {
      reject("pass either size or size_field, but not both");
    }
  }

  static auto bind(const T& t, BindContext& context) {
    if (t.size_field) {
      require_loaded_target(context, "size_field", *t.size_field, 2);
    }
    return [t, fills = context.move_pixels(t.fill, t.mask_fill),
            filter = check_warp_filter(t.interpolation)](BranchPlan& plan, Random random) {
      const std::int64_t height = output_side(t, plan, 0);
      const std::int64_t width = output_side(t, plan, 1);
      const auto shift = [&](std::size_t axis, std::int64_t side) {
        const double most =
            t.translate.value_or(std::array{0.0, 0.0})[axis] * static_cast<double>(side);
        return std::rint(random.uniform(-most, most));
      };
      const auto slant = [&](std::size_t first) {
        return -std::tan(draw_from(std::span(t.shear).subspan(first), random) * std::numbers::pi /
                         180);
      };
      const double angle = draw_from(t.degrees, random);
      const double x = shift(0, width) + (static_cast<double>(width - plan.width()) / 2);
      const double y = shift(1, height) + (static_cast<double>(height - plan.height()) / 2);
      const double scale = draw_from(t.scale.value_or(std::array{1.0, 1.0}), random);
      const Matrix across{{1, slant(0), 0, 0, 1, 0, 0, 0, 1}};
      const Matrix down{{1, 0, 0, slant(2), 1, 0, 0, 0, 1}};
      const auto centre =
          t.center.value_or(std::array{plan.frame().right / 2, plan.frame().bottom / 2});
      const Matrix affine = Matrix::shift(centre[0] + x, centre[1] + y) *
                            Matrix::scale(scale, scale) * Matrix::rotation(angle) * down * across;
      const Matrix centring = Matrix::shift(-centre[0], -centre[1]);
      if (t.perspective == 0) {
        plan.warp(affine * centring, height, width, filter, fills);
        return;
      }
      Matrix tilt;
      tilt.m[6] = random.uniform(-t.perspective, t.perspective);
      tilt.m[7] = random.uniform(-t.perspective, t.perspective);
      plan.project(affine * tilt * centring, scale * scale, height, width, filter, fills);
    };
  }

 private:
  /// Axis 0 is the height.
  static std::int64_t output_side(const T& t, const BranchPlan& plan, std::size_t axis) {
    if (!t.size_field) {
      return t.size.empty() ? std::array{plan.height(), plan.width()}[axis] : t.size[axis];
    }
    const double side = plan.labels.named(*t.size_field).as<float>()[axis];
    if (std::isnan(side) || side < 1 || side > real(kMaxSide)) {
      fail("RandomAffine needs an output height and width from 1 to {}, but field {} has {}",
           kMaxSide, quote(*t.size_field), side);
    }
    return std::llrint(side);
  }
};

template struct Registered<transforms::RandomAffine>;

}  // namespace dlcache
