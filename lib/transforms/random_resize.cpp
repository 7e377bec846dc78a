#include <algorithm>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomResize> {
  using T = transforms::RandomResize;
  static constexpr const char* kName = "RandomResize";
  static constexpr const char* kDoc =
      "Brings the short side to a number from `min_size` to `max_size` - 1.";

  static void list(Parameters& parameters, T& t) {
    parameters.required("min_size", t.min_size);
    parameters.required("max_size", t.max_size);
    parameters.optional("interpolation", t.interpolation);
    parameters.optional("antialias", t.antialias);
  }

  static void check(T& t) {
    check_sides(t.min_size, t.max_size);
    check_filter(t.interpolation, t.antialias);
  }

  static auto bind(const T& t, BindContext& context) {
    context.move_pixels();
    return [t](BranchPlan& plan, Random random) {
      const std::int64_t side =
          draw_between(t.min_size, std::max(t.max_size - 1, t.min_size), random);
      const std::int64_t small = std::min(plan.height(), plan.width());
      plan.resize(side * plan.height() / small, side * plan.width() / small, t.interpolation,
                  t.antialias);
    };
  }
};

template struct Registered<transforms::RandomResize>;

}  // namespace dlcache
