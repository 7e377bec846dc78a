#include <algorithm>
#include <cmath>

#include "transforms/instance_checks.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomBoxJitter> {
  using T = transforms::RandomBoxJitter;
  static constexpr const char* kName = "RandomBoxJitter";
  static constexpr const char* kDoc = R"(
Scales and shifts each box by random amounts, without changing the image.

Put it before `CropToBox` to imitate the errors of a detector. Boxes are clipped to the image.
The loader must load boxes, and must not load polygons.

As in DeepLabCut, each amount is drawn from the standard normal distribution, truncated to its
range.

Args:
    shift_factor: The maximum shift of a box's centre, as a fraction of the box's width and
        height, from 0 to 10.
    shift_prob: The probability that a box is shifted, from 0 to 1.
    scale_factor: The `(min, max)` range of the scale factors, within 0 to 10. The width and the
        height each get their own factor.
    scale_prob: The probability that a box is scaled, from 0 to 1.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("shift_factor", t.shift_factor);
    parameters.optional("shift_prob", t.shift_prob);
    parameters.optional("scale_factor", t.scale_factor);
    parameters.optional("scale_prob", t.scale_prob);
  }

  static void check(T& t) {
    check_between(t.shift_factor, 0, 10, "shift_factor");
    check_between(t.shift_prob, 0, 1, "shift_prob");
    check_interval(t.scale_factor, 0, 10, "scale_factor");
    check_between(t.scale_prob, 0, 1, "scale_prob");
  }

  static auto bind(const T& t, BindContext& context) {
    require_loaded_boxes(context);
    if (context.has(Kind::polygons)) {
      reject(
          "this transform cannot be used with polygons, because a later crop would fit the boxes "
          "to their polygons again. Exclude the polygons with `fields`");
    }
    context.move_pixels();
    return [t](BranchPlan& plan, Random random) {
      for (std::size_t i = 0; const Rect& box : plan.labels.boxes()) {
        const Point scale = random.uniform() < t.scale_prob
                                ? draw_pair(t.scale_factor[0], t.scale_factor[1], random)
                                : Point{1, 1};
        const Point shift = random.uniform() < t.shift_prob
                                ? draw_pair(-t.shift_factor, t.shift_factor, random)
                                : Point{};
        const Point centre = {box.left + ((0.5 + shift.x) * box.width()),
                              box.top + ((0.5 + shift.y) * box.height())};
        const Point half = {scale.x * box.width() / 2, scale.y * box.height() / 2};
        const Rect moved = plan.frame().intersection(
            {centre.x - half.x, centre.y - half.y, centre.x + half.x, centre.y + half.y});
        plan.labels.set_box(i++, moved.empty() ? Rect() : moved);
      }
    };
  }

 private:
  /// Draws twice from the truncated normal distribution, by rejecting uniform draws.
  static Point draw_pair(double low, double high, Random& random) {
    const auto draw = [&, peak = std::clamp(0.0, low, high)] {
      while (true) {
        const double value = random.uniform(low, high);
        if (random.uniform() < std::exp(((peak * peak) - (value * value)) / 2)) {
          return value;
        }
      }
    };
    return {draw(), draw()};
  }
};

template struct Registered<transforms::RandomBoxJitter>;

}  // namespace dlcache
