#pragma once

#include <algorithm>

#include "augment/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::SanitizeBoundingBoxes> {
  using T = transforms::SanitizeBoundingBoxes;
  static constexpr const char* kName = "SanitizeBoundingBoxes";

  static void walk(Members& members, T& t) {
    members("min_size", t.min_size);
    members("min_area", t.min_area);
    members("min_visibility", t.min_visibility);
    members("min_polygon_visibility", t.min_polygon_visibility);
    members("max_aspect_ratio", t.max_aspect_ratio);
  }

  static void check(T& t) {
    check_between(t.min_size, 0, 1e9, "min_size");
    check_between(t.min_area, 0, 1e18, "min_area");
    check_between(t.min_visibility, 0, 1, "min_visibility");
    check_between(t.min_polygon_visibility.value_or(0), 0, 1, "min_polygon_visibility");
    check_between(t.max_aspect_ratio.value_or(1), 1, 1e9, "max_aspect_ratio");
  }

  static auto bind(const T& t, BindContext& context) {
    context.changes_labels |= context.has(Kind::boxes);
    return [t](Plan& plan) {
      plan.labels.keep_if([&](const InstanceFacts& facts) {
        const auto [thin, thick] = std::minmax({facts.box.width(), facts.box.height()});
        const double least = facts.has_polygon ? t.min_polygon_visibility.value_or(t.min_visibility)
                                               : t.min_visibility;
        // Boxes are float32, so one that was never cut is only nearly whole.
        return thin >= t.min_size && facts.box.area() >= t.min_area &&
               facts.visibility + 1e-4 >= least &&
               (!t.max_aspect_ratio || thick <= thin * *t.max_aspect_ratio);
      });
    };
  }
};

template <>
struct TransformTraits<transforms::PadInstances> {
  using T = transforms::PadInstances;
  static constexpr const char* kName = "PadInstances";

  static void walk(Members& members, T& t) {
    members.required("count", t.count);
    members("truncate", t.truncate);
    members("keep_lost", t.keep_lost);
  }

  static void check(T& t) { check_between(static_cast<double>(t.count), 1, 1e6, "count"); }

  static void bind(const T& t, BindContext& context) {
    context.require_unconditional();
    if (std::exchange(context.padding, t)) {
      reject("it can be given only once");
    }
    context.changes_labels = true;
  }
};

template <>
struct TransformTraits<transforms::RenderPolygons> {
  using T = transforms::RenderPolygons;
  static constexpr const char* kName = "RenderPolygons";

  static void walk(Members& members, T& t) {
    members("stride", t.stride);
    members("merged", t.merged);
    members("margin", t.margin);
  }

  static void check(T& t) {
    check_side(t.stride, "stride");
    check_between(t.margin, 0, real(t.stride), "margin");
  }

  static void bind(const T& t, BindContext& context) {
    context.require_unconditional();
    if (!context.has(Kind::polygons)) {
      reject("it needs polygons, and none of the loaded fields has any");
    }
    if (std::exchange(context.rendering, t)) {
      reject("it can be given only once");
    }
    context.move_pixels();
  }
};

}  // namespace dlcache
