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
Renders keypoints as heatmaps and vector fields, the training targets of pose models.

The batch gets those of `"heatmaps"`, `"heatmap_weights"`, `"vectors"` and `"vector_weights"`
that the style produces. Each is float32, with the shape `(batch, planes, height, width)`. They
match DeepLabCut's targets. The section "Targets for pose models" of the manual defines their
values.

It takes effect after all other transforms, wherever it is in the list, and cannot be inside
`RandomApply` or `RandomChoice`.

Args:
    style: `"gaussian"` or `"plateau"` for heatmaps of that shape, `"dekr"` for the heatmaps and
        offsets of the DEKR model, or `"limbs"` for part affinity fields. `"dekr"` needs
        per-instance keypoints and boxes.
    stride: The side of one cell of a plane in pixels, from 1 to 65535.
    radius: The distance that a keypoint's targets extend from it, in pixels, from 0.001 to
        65535. For `"limbs"`, it is half the width of a limb.
    size: The `(height, width)` of the planes in cells, or one number for a square. None uses
        just enough cells to cover the image. Set it if your model's output has a different
        size.
    keypoints: The name of the keypoints field to render.
    prefix: Text to put before the name of each added array. If the list has several
        `RenderKeypoints`, each needs its own prefix.
    background: The weight of the heatmap of a hidden keypoint, from 0 to 1e9. For `"dekr"`, it
        is the weight of the cells that are far from every keypoint. None leaves these weights
        at 1. It cannot be used with `"limbs"`.
    vector_scale: Adds location refinement to `"gaussian"` or `"plateau"`. The vectors are the
        offsets from cells to keypoints in pixels, multiplied by this number, which is from 0 to
        1e9. None adds no vectors.
    identities: The name of a per-instance label field, or None. With it, `"gaussian"` and
        `"plateau"` render one heatmap for each identity, which shows all of its keypoints.
        `PadInstances` must come earlier in the list, and its `count` is the number of
        identities.
    limbs: The pairs of keypoint indices to connect, such as `[(0, 1), (1, 2)]`. The style
        `"limbs"` requires it, and the other styles do not accept it.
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
      reject(R"(the style "limbs" requires `limbs`, and the other styles do not accept it)");
    }
    if ((is_limbs || t.style == Style::dekr) && (t.vector_scale || t.identities)) {
      reject(R"(vector_scale and identities need the style "gaussian" or "plateau")");
    }
    if (is_limbs && t.background) {
      reject(R"(the style "limbs" has no weights, so it does not accept `background`)");
    }
  }

  static void bind(const T& t, BindContext& context) {
    context.require_unconditional();
    const Field* points = context.find(t.keypoints);
    if (points == nullptr || points->kind != Kind::keypoints ||
        points->shape.size() != (points->per_instance ? 3 : 2)) {
      reject(
          "{} must be a loaded keypoints field with the shape (points, 3) or (instances, points, "
          "3)",
          quote(t.keypoints));
    }
    if (t.style == Style::dekr && !(points->per_instance && context.has(Kind::boxes))) {
      reject(R"(the style "dekr" needs per-instance keypoints and boxes to be loaded)");
    }
    if (t.identities) {
      const Field* field = context.find(*t.identities);
      if (field == nullptr || field->kind != Kind::label || !field->per_instance ||
          !points->per_instance || !context.padding) {
        reject(
            "identities must name a loaded per-instance label field, and the keypoints must be "
            "per-instance too. PadInstances must also come earlier in the list, because its count "
            "is the number of identities");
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
