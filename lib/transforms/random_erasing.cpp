#include <cmath>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomErasing> {
  using T = transforms::RandomErasing;
  static constexpr const char* kName = "RandomErasing";
  static constexpr const char* kDoc = R"(
Paints a rectangle with `value`, or with standard normal noise for "random". Labels stay.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("p", t.p);
    parameters.optional("scale", t.scale);
    parameters.optional("ratio", t.ratio);
    Json value = t.value ? Json(*t.value) : Json("random");
    parameters.optional("value", value, "float | Sequence[float] | str");
    read_json(value == "random" ? Json() : value, "value", t.value);
    parameters.ignore_inplace();
  }

  static void check(T& t) {
    check_probability(t.p);
    check_interval(t.scale, 0, 1, "scale");
    check_interval(t.ratio, 1e-6, 1e6, "ratio");
    check_finite(t.value.value_or(std::vector{0.0}), "value");
  }

  static auto bind(const T& t, BindContext& context) {
    context.needs_one_size = true;
    // Each image gets the value and the size of a standard deviation in its stored units.
    std::vector<std::pair<std::vector<float>, float>> paints;
    for (const ImageFormat* image : context.images()) {
      paints.emplace_back(image->stored(t.value.value_or(std::vector{0.0}), "value"),
                          t.value ? 0 : std::abs(1 / image->scale[0]));
    }
    return [t, paints](BranchPlan& plan, Random random) {
      const auto patch = random.uniform() < t.p ? draw_patch(t, plan, random) : std::nullopt;
      for (auto paint = paints.begin(); ImagePlan& image : plan.images) {
        if (patch && !image.is_mask()) {
          const auto& [fill, sigma] = *paint++;
          plan.add(image, ops::Erase{patch->first, patch->second, fill, sigma, random.bits()});
        }
      }
    };
  }

 private:
  static std::optional<std::pair<Slice, Slice>> draw_patch(const T& t, const BranchPlan& plan,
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

template struct Registered<transforms::RandomErasing>;

}  // namespace dlcache
