#include <algorithm>

#include "base/arrays.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::PadIfNeeded> {
  using T = transforms::PadIfNeeded;
  static constexpr const char* kName = "PadIfNeeded";
  static constexpr const char* kDoc =
      "Pads each side up to `size`, and then up to a `multiple`: all round, or right and below.";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("size", t.size);
    parameters.keyword_only();
    parameters.optional("multiple", t.multiple);
    parameters.optional("centered", t.centered);
    parameters.optional("fill", t.fill);
    parameters.optional("padding_mode", t.padding_mode);
    parameters.optional("mask_fill", t.mask_fill);
  }

  static void check(T& t) {
    check_size(t.size);
    check_side(t.multiple, "multiple");
    check_finite(t.fill, "fill");
  }

  static auto bind(const T& t, BindContext& context) {
    const bool uses_fill = t.padding_mode == transforms::PaddingMode::constant;
    return [t, fills = context.move_pixels(t.fill, t.mask_fill, uses_fill)](BranchPlan& plan) {
      plan.pad_to(round_up(std::max(plan.height(), t.size[0]), t.multiple),
                  round_up(std::max(plan.width(), t.size[1]), t.multiple), t.centered,
                  t.padding_mode, fills);
    };
  }
};

template struct Registered<transforms::PadIfNeeded>;

}  // namespace dlcache
