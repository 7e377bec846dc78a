#pragma once

#include "augment/keypoint_maps.hpp"
#include "augment/traits.hpp"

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

  static void walk(Members& members, T& t) {
    members("style", t.style);
    members("stride", t.stride);
    members("radius", t.radius);
    members("size", t.size);
    members("keypoints", t.keypoints);
    members("prefix", t.prefix);
    members("background", t.background);
    members("vector_scale", t.vector_scale);
    members("identities", t.identities);
    members("limbs", t.limbs);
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
    context.move_pixels();
    for (KeypointMap& map : list_keypoint_maps(t, context.padding ? context.padding->count : 0,
                                               count_parts(t, *points))) {
      context.keypoint_maps.emplace_back(t, std::move(map));
    }
  }
};

}  // namespace dlcache
