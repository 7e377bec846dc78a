#include <algorithm>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::GridDistortion> {
  using T = transforms::GridDistortion;
  static constexpr const char* kName = "GridDistortion";
  static constexpr const char* kDoc = R"(
Stretches each of `num_steps` bands of rows and of columns by its own factor.

A band shows 1 + a draw from `distort_limit` times its own width of the image. `normalized`
scales the bands so that together they show the whole image.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("num_steps", t.num_steps);
    parameters.optional("distort_limit", t.distort_limit);
    parameters.optional("interpolation", t.interpolation);
    parameters.optional("normalized", t.normalized);
    parameters.keyword_only();
    parameters.optional("p", t.p);
    parameters.optional("fill", t.fill);
    parameters.optional("mask_fill", t.mask_fill);
  }

  static void check(T& t) {
    check_range(t.num_steps, 1, 256, "num_steps");
    check_reach(t.distort_limit, 0, -0.99, 1, "distort_limit");
    check_mesh_filter(t.interpolation);
    check_probability(t.p);
    check_finite(t.fill, "fill");
  }

  static auto bind(const T& t, BindContext& context) {
    context.bends = true;
    return [t, fills = context.move_pixels(t.fill, t.mask_fill),
            bilinear = check_mesh_filter(t.interpolation)](BranchPlan& plan, Random random) {
      if (random.uniform() >= t.p) {
        return;
      }
      const Bands across = draw_bands(t, plan.width(), random);
      const Bands down = draw_bands(t, plan.height(), random);
      Mesh mesh{.xs = across.edges, .ys = down.edges, .is_separable = true};
      for (const float shift : down.shifts) {
        mesh.dx.insert(mesh.dx.end(), across.shifts.begin(), across.shifts.end());
        mesh.dy.insert(mesh.dy.end(), across.shifts.size(), shift);
      }
      plan.bend(std::move(mesh), bilinear, fills);
    };
  }

 private:
  /// The edges of an axis's bands in the output, and how much further each lies in the input.
  struct Bands {
    std::vector<float> edges = {0};
    std::vector<float> shifts = {0};
  };

  /// The bands have whole widths, and one more band takes the pixels that they leave over.
  static Bands draw_bands(const T& t, std::int64_t side, Random& random) {
    const std::int64_t step = std::max<std::int64_t>(side / t.num_steps, 1);
    Bands bands;
    double shown = 0;
    for (std::int64_t start = 0; start < side;) {
      const std::int64_t stop = start < step * t.num_steps ? start + step : side;
      shown += real(stop - start) * (1 + draw_from(t.distort_limit, random));
      bands.edges.push_back(static_cast<float>(stop));
      bands.shifts.push_back(static_cast<float>(shown));
      start = stop;
    }
    const auto scale = static_cast<float>(t.normalized ? real(side) / shown : 1);
    for (std::size_t i = 0; i < bands.edges.size(); ++i) {
      bands.shifts[i] = (bands.shifts[i] * scale) - bands.edges[i];
    }
    return bands;
  }
};

template struct Registered<transforms::GridDistortion>;

}  // namespace dlcache
