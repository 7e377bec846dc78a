#pragma once

#include <cmath>

#include "augment/traits.hpp"
#include "kernels/levels.hpp"
#include "kernels/noise.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomErasing> {
  using T = transforms::RandomErasing;
  static constexpr const char* kName = "RandomErasing";

  static void walk(Members& members, T& t) {
    members("p", t.p);
    members("scale", t.scale);
    members("ratio", t.ratio);
    Json value = t.value ? Json(*t.value) : Json("random");
    members("value", value);
    read_json(value == "random" ? Json() : value, "value", t.value);
  }

  static void check(T& t) {
    check_probability(t.p);
    check_interval(t.scale, 0, 1, "scale");
    check_interval(t.ratio, 1e-6, 1e6, "ratio");
    check_finite(t.value.value_or(std::vector{0.0}), "value");
  }

  static auto bind(const T& t, BindContext& context) {
    context.needs_one_size = true;
    // For each image: the stored value, and the stored size of a standard deviation.
    std::vector<std::pair<std::vector<float>, float>> paints;
    for (const ImageState* image : context.images()) {
      paints.emplace_back(image->stored(t.value.value_or(std::vector{0.0}), "value"),
                          t.value ? 0 : std::abs(1 / image->scale[0]));
    }
    return [t, paints](Plan& plan, Random random) {
      const auto patch = random.uniform() < t.p ? draw_patch(t, plan, random) : std::nullopt;
      for (auto paint = paints.begin(); Plan::Entry& part : plan.parts) {
        if (patch && !part.is_mask) {
          part.image.add({Effect::Reach::place,
                          [where = *patch, how = &*paint++, seed = random.bits()](Surface& image) {
                            const Canvas erased = image.canvas().crop(where.first, where.second);
                            fill_pixels(erased, how->first);
                            if (how->second > 0) {
                              add_noise(erased, 0, how->second, seed);
                            }
                          }});
        }
      }
    };
  }

 private:
  static std::optional<std::pair<Slice, Slice>> draw_patch(const T& t, const Plan& plan,
                                                           Random& random) {
    for (int attempt = 0; attempt < 10; ++attempt) {
      const double area = plan.frame().area() * draw_from(t.scale, random);
      const double ratio = std::exp(random.uniform(std::log(t.ratio[0]), std::log(t.ratio[1])));
      const std::int64_t rows = std::llrint(std::sqrt(area * ratio));
      const std::int64_t columns = std::llrint(std::sqrt(area / ratio));
      if (rows < plan.height() && columns < plan.width()) {
        const std::int64_t top = random.below(plan.height() - rows + 1);
        const std::int64_t left = random.below(plan.width() - columns + 1);
        return rows * columns == 0
                   ? std::nullopt
                   : std::optional(std::pair(Slice{top, top + rows}, Slice{left, left + columns}));
      }
    }
    return std::nullopt;
  }
};

}  // namespace dlcache
