#include <algorithm>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomShortestSize> {
  using T = transforms::RandomShortestSize;
  static constexpr const char* kName = "RandomShortestSize";
  static constexpr const char* kDoc =
      "Brings the short side to one of `min_size`, or less if the long side would pass `max_size`.";

  static void list(Parameters& parameters, T& t) {
    parameters.required("min_size", t.min_size);
    parameters.optional("max_size", t.max_size);
    parameters.optional("interpolation", t.interpolation);
    parameters.optional("antialias", t.antialias);
  }

  static void check(T& t) {
    if (t.min_size.empty()) {
      reject("min_size must be one or more sides");
    }
    for (const std::int64_t side : t.min_size) {
      check_side(side, "min_size");
    }
    check_side(t.max_size.value_or(1), "max_size");
    check_filter(t.interpolation, t.antialias);
  }

  static auto bind(const T& t, BindContext& context) {
    context.move_pixels();
    return [t](BranchPlan& plan, Random random) {
      const auto [small, large] = std::minmax({plan.height(), plan.width()});
      const double factor = real(draw_one_of(t.min_size, random)) / real(small);
      plan.rescale(t.max_size ? std::min(factor, real(*t.max_size) / real(large)) : factor,
                   t.interpolation, t.antialias);
    };
  }
};

template struct Registered<transforms::RandomShortestSize>;

}  // namespace dlcache
