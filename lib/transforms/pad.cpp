#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::Pad> {
  using T = transforms::Pad;
  static constexpr const char* kName = "Pad";
  static constexpr const char* kDoc = "Pads, with `padding` and `padding_mode` as in `RandomCrop`.";

  static void list(Parameters& parameters, T& t) {
    parameters.required("padding", t.padding);
    parameters.optional("fill", t.fill);
    parameters.optional("padding_mode", t.padding_mode);
    parameters.keyword_only();
    parameters.optional("mask_fill", t.mask_fill);
  }

  static void check(T& t) {
    check_padding(t.padding);
    check_finite(t.fill, "fill");
  }

  static auto bind(const T& t, BindContext& context) {
    const bool uses_fill = t.padding_mode == transforms::PaddingMode::constant;
    return [t, fills = context.move_pixels(t.fill, t.mask_fill, uses_fill)](BranchPlan& plan) {
      plan.pad(t.padding[0], t.padding[1], t.padding[2], t.padding[3], t.padding_mode, fills);
    };
  }
};

template struct Registered<transforms::Pad>;

}  // namespace dlcache
