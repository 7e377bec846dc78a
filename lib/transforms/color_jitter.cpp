#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::ColorJitter> {
  using T = transforms::ColorJitter;
  static constexpr const char* kName = "ColorJitter";
  static constexpr const char* kDoc =
      "Changes each of these, in a random order. Numbers are as in `RandomHSV`.";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("brightness", t.brightness);
    parameters.optional("contrast", t.contrast);
    parameters.optional("saturation", t.saturation);
    parameters.optional("hue", t.hue);
  }

  static void check(T& t) {
    for (transforms::Range* range : {&t.brightness, &t.contrast, &t.saturation, &t.hue}) {
      *range = range->empty() ? transforms::Range{0} : *range;
    }
    check_reach(t.brightness, 1, 0, 16, "brightness");
    check_reach(t.contrast, 1, 0, 16, "contrast");
    check_reach(t.saturation, 1, 0, 16, "saturation");
    check_reach(t.hue, 0, -0.5, 0.5, "hue");
  }

  static auto bind(const T& t, BindContext& context) {
    constexpr std::size_t kHue = 3;
    context.require_levels(t.saturation != transforms::Range{1, 1} ||
                           t.hue != transforms::Range{0, 0});
    return [ranges = std::array{t.brightness, t.contrast, t.saturation, t.hue}](BranchPlan& plan,
                                                                                Random random) {
      std::array<std::size_t, 4> order = {0, 1, 2, 3};
      for (std::size_t i = 1; i < 4; ++i) {
        std::swap(order[i], order[random.bits() % (i + 1)]);
      }
      for (const std::size_t which : order) {
        if (const auto factor = static_cast<float>(draw_from(ranges[which], random));
            factor != (which == kHue ? 0.0F : 1.0F)) {
          plan.add(std::array<PixelOp, 4>{ops::ScaleLevels{factor}, ops::AdjustContrast{factor},
                                          ops::AdjustSaturation{factor},
                                          ops::AdjustHsv{factor}}[which]);
        }
      }
    };
  }
};

template struct Registered<transforms::ColorJitter>;

}  // namespace dlcache
