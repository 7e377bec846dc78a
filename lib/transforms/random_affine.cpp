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
Shears, turns clockwise, scales and shifts. It interpolates as nearest, bilinear or bicubic.

`size` gives the output another size about the same centre; `translate` is a share of that.
`size_field` names a loaded Target that holds each sample's own height and width instead.

`perspective` is YOLO's, such as 0.0005. Before the rest, each point's offset (x, y) from the
centre is divided by 1 + a x + b y, where a and b are drawn from -`perspective` to
`perspective`. The change of a box's area by that division counts towards its visibility.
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
      reject("give size or size_field, but not both");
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
      fail("RandomAffine needs sides from 1 to {}, but field {} has {}", kMaxSide,
           quote(*t.size_field), side);
    }
    return std::llrint(side);
  }
};

template struct Registered<transforms::RandomAffine>;

}  // namespace dlcache
