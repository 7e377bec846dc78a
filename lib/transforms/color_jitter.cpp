#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::ColorJitter> {
  using T = transforms::ColorJitter;
  static constexpr const char* kName = "ColorJitter";
  static constexpr const char* kDoc = R"(
Changes the brightness, contrast, saturation and hue by random amounts, in a random order.

It matches torchvision's `ColorJitter`. Changing the saturation or the hue needs uint8 images
with 1 or 3 channels. It must come before `Normalize`.

Args:
    brightness: The `(min, max)` range of the brightness factor, within 0 to 16. One number `b`
        means `(max(0, 1 - b), 1 + b)`. None leaves the brightness unchanged.
    contrast: The range of the contrast factor, in the same form as `brightness`.
    saturation: The range of the saturation factor, in the same form as `brightness`.
    hue: The `(min, max)` range of the hue shift, as a fraction of the colour circle, within
        -0.5 to 0.5. One number `h` means `(-h, h)`. None leaves the hue unchanged.
)";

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
