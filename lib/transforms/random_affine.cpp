#include <cmath>
#include <numbers>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomAffine> {
  using T = transforms::RandomAffine;
  static constexpr const char* kName = "RandomAffine";
  static constexpr const char* kDoc = R"(
Shears, turns clockwise, scales and shifts. It interpolates as nearest, bilinear or bicubic.

`size` gives the output another size about the same centre; `translate` is a share of that.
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
  }

  static auto bind(const T& t, BindContext& context) {
    return [t, fills = context.move_pixels(t.fill, t.mask_fill),
            filter = check_warp_filter(t.interpolation)](BranchPlan& plan, Random random) {
      const std::int64_t height = t.size.empty() ? plan.height() : t.size[0];
      const std::int64_t width = t.size.empty() ? plan.width() : t.size[1];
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
      plan.warp(Matrix::shift(centre[0] + x, centre[1] + y) * Matrix::scale(scale, scale) *
                    Matrix::rotation(angle) * down * across * Matrix::shift(-centre[0], -centre[1]),
                height, width, filter, fills);
    };
  }
};

template struct Registered<transforms::RandomAffine>;

}  // namespace dlcache
