#include <algorithm>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::GridDistortion> {
  using T = transforms::GridDistortion;
  static constexpr const char* kName = "GridDistortion";
  static constexpr const char* kDoc = R"(
Stretches strips of rows and columns by random factors, with probability `p`.

The outlines of boxes and polygons bend with the image, and polygons gain vertices. No matrix
can describe this transform, so it cannot be used in a loader with `matrix=True`.

It matches Albumentations' `GridDistortion` to within a pixel, because it does not repeat a
pixel where two strips meet. Keypoints are moved exactly, and not looked up in a mask as they
are there.

Args:
    num_steps: The number of strips along each axis, from 1 to 256.
    distort_limit: The `(min, max)` range of the distortion, within -0.99 to 1. One number `d`
        means `(-d, d)`. A strip with a distortion of 0.2 shows a part of the input that is 1.2
        times as wide as the strip.
    interpolation: `"nearest"` or `"bilinear"`, or the same `InterpolationMode`.
    normalized: If True, the strips are scaled so that together they show exactly the whole
        image.
    p: The probability of applying the transform, from 0 to 1.
    fill: The value for image pixels that the input does not cover, as one number or one for
        each channel. torchvision's dict form sets `mask_fill` too.
    mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
        mask is loaded and you set a `fill` other than 0, you must set this too.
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
