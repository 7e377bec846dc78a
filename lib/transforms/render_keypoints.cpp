#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct Names<transforms::MapStyle> {
  static constexpr std::array kAll = {"gaussian", "plateau", "dekr", "limbs"};
};

template <>
struct TransformTraits<transforms::RenderKeypoints> {
  using T = transforms::RenderKeypoints;
  using Style = transforms::MapStyle;
  static constexpr const char* kName = "RenderKeypoints";
  static constexpr const char* kDoc = R"(
Adds DeepLabCut's training targets: float32 planes, in cells of `stride` pixels a side.

They are "heatmaps", "heatmap_weights", "vectors" and "vector_weights", or those that the style
has, each with `prefix` before its name.

Args:
    style: "gaussian" or "plateau" heatmaps; "dekr", for that model's heatmaps and offsets; or
        "limbs", for part-affinity fields.
    stride: Pixels along the side of a cell.
    radius: In pixels: how far a point's targets reach, or half a limb's width.
    size: The planes' height and width. None gives as many cells as cover the image.
    keypoints: The field to render.
    prefix: Keeps the names of several such transforms apart.
    background: The weight of a heatmap that has a hidden point, or for "dekr" that of the
        cells far from any point. None leaves it 1.
    vector_scale: Adds location refinement: the step from a cell to its point, in pixels times
        this.
    identities: A field with a label for each instance. There is then a heatmap for each
        identity, not for each point. `PadInstances` must come first, and gives their number.
    limbs: Pairs of points.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("style", t.style);
    parameters.optional("stride", t.stride);
    parameters.optional("radius", t.radius);
    parameters.keyword_only();
    parameters.optional("size", t.size);
    parameters.optional("keypoints", t.keypoints);
    parameters.optional("prefix", t.prefix);
    parameters.optional("background", t.background);
    parameters.optional("vector_scale", t.vector_scale);
    parameters.optional("identities", t.identities);
    parameters.optional("limbs", t.limbs);
  }

  static void check(T& t) {
    check_between(t.stride, 1, kMaxSide, "stride");
    check_between(t.radius, 1e-3, kMaxSide, "radius");
    check_between(t.background.value_or(0), 0, 1e9, "background");
    check_between(t.vector_scale.value_or(0), 0, 1e9, "vector_scale");
    if (!t.size.empty()) {
      check_size(t.size);
    }
    const bool is_limbs = t.style == Style::limbs;
    if (is_limbs == t.limbs.empty()) {
      reject(R"(the style "limbs" needs limbs, and no other takes them)");
    }
    if ((is_limbs || t.style == Style::dekr) && (t.vector_scale || t.identities)) {
      reject(R"(vector_scale and identities are for the styles "gaussian" and "plateau")");
    }
    if (is_limbs && t.background) {
      reject(R"(the style "limbs" has no weights, so it takes no background)");
    }
  }

  static void bind(const T& t, BindContext& context) {
    context.require_unconditional();
    const Field* points = context.find(t.keypoints);
    if (points == nullptr || points->kind != Kind::keypoints ||
        points->shape.size() != (points->per_instance ? 3 : 2)) {
      reject("{} must be a loaded field of keypoints: points × 3, or that for each instance",
             quote(t.keypoints));
    }
    if (t.style == Style::dekr && !(points->per_instance && context.has(Kind::boxes))) {
      reject(R"(the style "dekr" needs instances that have keypoints and boxes)");
    }
    if (t.identities) {
      const Field* field = context.find(*t.identities);
      if (field == nullptr || field->kind != Kind::label || !field->per_instance ||
          !points->per_instance || !context.padding) {
        reject(
            "identities must name a loaded label of the instances that have the keypoints, and "
            "PadInstances must come first, to give their number");
      }
    }
    context.require_one_size();
    for (const KeypointMap& map : list_keypoint_maps(
             t, context.padding ? context.padding->count : 0, count_parts(t, *points))) {
      context.added_outputs.push_back(
          {.field = fields::array(map.name, DType::float32, {map.planes, kRagged, kRagged}),
           .from = Output::From::keypoints,
           .keypoint_options = t,
           .keypoint_map = map});
    }
  }
};

template struct Registered<transforms::RenderKeypoints>;

}  // namespace dlcache
