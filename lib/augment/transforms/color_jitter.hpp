#pragma once

#include "augment/traits.hpp"
#include "kernels/colour.hpp"
#include "kernels/levels.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::ColorJitter> {
  using T = transforms::ColorJitter;
  static constexpr const char* kName = "ColorJitter";

  static void walk(Members& members, T& t) {
    members("brightness", t.brightness);
    members("contrast", t.contrast);
    members("saturation", t.saturation);
    members("hue", t.hue);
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
    context.require_levels(t.saturation != transforms::Range{1, 1} ||
                           t.hue != transforms::Range{0, 0});
    return [ranges = std::array{t.brightness, t.contrast, t.saturation, t.hue}](Plan& plan,
                                                                                Random random) {
      std::array<std::size_t, 4> order = {0, 1, 2, 3};
      for (std::size_t i = 1; i < 4; ++i) {
        std::swap(order[i], order[random.bits() % (i + 1)]);
      }
      for (const std::size_t which : order) {
        if (const auto factor = static_cast<float>(draw_from(ranges[which], random));
            factor != (which == kHue ? 0.0F : 1.0F)) {
          plan.add({which == kContrast ? Effect::Reach::histogram : Effect::Reach::pixel,
                    [=](Surface& image) { adjust(image.canvas(), which, factor); }});
        }
      }
    };
  }

  static constexpr std::size_t kBrightness = 0, kContrast = 1, kSaturation = 2, kHue = 3;

  static void adjust(const Canvas& image, std::size_t which, float factor) {
    if (which == kBrightness) {
      scale_levels(image, factor, 0);
    } else if (which == kContrast) {
      scale_levels(image, factor, (1 - factor) * static_cast<float>(mean_gray(image.view())));
    } else if (image.channels == 3) {
      which == kSaturation ? scale_chroma(image, factor) : adjust_hsv(image, factor, 1, 1);
    }
  }
};

}  // namespace dlcache
