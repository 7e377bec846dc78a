// The methods of Labels that move, cut and hide coordinates.
#include <algorithm>
#include <cmath>
#include <utility>

#include "base/errors.hpp"
#include "plan/labels.hpp"

namespace dlcache {
namespace {

template <typename T, typename Forward>
void move_points(std::span<T> points, const Forward& forward) {
  for (T& point : points) {
    const Point moved = forward({point.x, point.y});
    point.x = static_cast<float>(moved.x);
    point.y = static_cast<float>(moved.y);
  }
}

void append_ring(std::vector<Vertex>& vertices, std::span<const Point> outline,
                 std::size_t instance, float ring) {
  for (const Point p : outline.size() >= 3 ? outline : std::span<const Point>()) {
    vertices.push_back(
        {static_cast<float>(p.x), static_cast<float>(p.y), static_cast<float>(instance), ring});
  }
}

template <typename Test>
void hide_keypoints(Annotation& keypoints, const Test& hidden) {
  for (Keypoint& point : keypoints.as<Keypoint>()) {
    point.visibility =
        point.visibility > 0 && hidden(Point{point.x, point.y}) ? 0 : point.visibility;
  }
}

/// Each ring goes on round its own part of `hole`, which the even-odd rule then leaves out.
void cut_hole(Annotation& polygons, const Rect& hole) {
  std::vector<Vertex> vertices;
  for_each_ring(polygons, [&](std::size_t instance, float ring, std::vector<Point>& outline) {
    std::vector<Point> covered = outline;
    clip_outline(covered, sides_of(hole));
    if (covered.size() >= 3) {
      covered.push_back(covered.front());
      outline.push_back(outline.front());
      outline.insert(outline.end(), covered.begin(), covered.end());
    }
    append_ring(vertices, outline, instance, ring);
  });
  set_vertices(polygons, vertices);
}

}  // namespace

void Labels::move(const Matrix& forward) {
  for (std::size_t i = 0; i < whole_areas_.size(); ++i) {
    const Rect box = first(Kind::boxes)->as<StoredBox>()[i].rect();
    whole_areas_[i] *=
        std::abs(forward.magnification({(box.left + box.right) / 2, (box.top + box.bottom) / 2}));
  }
  for (Annotation& annotation : annotations_) {
    if (annotation.field->kind == Kind::keypoints) {
      move_points(annotation.as<Keypoint>(), forward);
    } else if (annotation.field->kind == Kind::polygons) {
      move_points(annotation.as<Vertex>(), forward);
    } else if (annotation.field->kind == Kind::boxes) {
      for (StoredBox& box : annotation.as<StoredBox>()) {
        auto corners = box.rect().corners();
        std::ranges::transform(corners, corners.begin(), forward);
        box.set(extent_of(corners));
      }
    }
  }
}

void Labels::project(const Matrix& forward, double growth) {
  // A point that is nearer to the horizon than this lands far outside any image.
  constexpr double kLeastDivisor = 1e-4;
  const std::array front = {HalfPlane{forward.m[6], forward.m[7], forward.m[8] - kLeastDivisor}};
  const auto project_outline = [&](std::vector<Point>& outline) {
    clip_outline(outline, front);
    std::ranges::transform(outline, outline.begin(), forward);
  };
  for (double& area : whole_areas_) {
    area *= growth;
  }
  for (Annotation& annotation : annotations_) {
    if (annotation.field->kind == Kind::keypoints) {
      hide_keypoints(annotation, [&](Point p) { return front[0](p) < 0; });
      move_points(annotation.as<Keypoint>(),
                  [&](Point p) { return front[0](p) < 0 ? p : forward(p); });
    } else if (annotation.field->kind == Kind::polygons) {
      std::vector<Vertex> vertices;
      for_each_ring(annotation, [&](std::size_t instance, float ring, std::vector<Point>& outline) {
        project_outline(outline);
        append_ring(vertices, outline, instance, ring);
      });
      set_vertices(annotation, vertices);
    } else if (annotation.field->kind == Kind::boxes) {
      for (StoredBox& box : annotation.as<StoredBox>()) {
        const auto corners = box.rect().corners();
        std::vector<Point> outline(corners.begin(), corners.end());
        project_outline(outline);
        box.set(extent_of(outline));
      }
    }
  }
}

void Labels::bend(const std::function<Point(Point)>& forward, double step) {
  const auto bent = [&](std::span<const Point> outline) {
    std::vector<Point> points = subdivide(outline, step);
    std::ranges::transform(points, points.begin(), forward);
    return points;
  };
  for (Annotation& annotation : annotations_) {
    if (annotation.field->kind == Kind::keypoints) {
      move_points(annotation.as<Keypoint>(), forward);
    } else if (annotation.field->kind == Kind::polygons) {
      std::vector<Vertex> vertices;
      for_each_ring(annotation, [&](std::size_t instance, float ring, std::vector<Point>& outline) {
        append_ring(vertices, bent(outline), instance, ring);
      });
      set_vertices(annotation, vertices);
    } else if (annotation.field->kind == Kind::boxes) {
      for (std::size_t i = 0; i < whole_areas_.size(); ++i) {
        StoredBox& box = annotation.as<StoredBox>()[i];
        const Rect before = box.rect();
        if (!before.empty()) {
          box.set(extent_of(bent(before.corners())));
          whole_areas_[i] *=
              &annotation == first(Kind::boxes) ? box.rect().area() / before.area() : 1;
        }
      }
    }
  }
}

void Labels::reorder_keypoints(std::size_t number, std::span<const std::int64_t> order) {
  Annotation& annotation = annotations_[number];
  const auto points = annotation.as<Keypoint>();
  if (const auto count = annotation.shape[annotation.shape.size() - 2];
      !points.empty() && count != std::ssize(order)) {
    fail("flip_index has {}, but field {} has {}", counted(order.size(), "entry", "entries"),
         quote(annotation.field->name), counted(count, "keypoint"));
  }
  const std::vector before(points.begin(), points.end());
  for (std::size_t i = 0; i < points.size(); ++i) {
    points[i] = before[i - (i % order.size()) + static_cast<std::size_t>(order[i % order.size()])];
  }
}

std::vector<std::optional<Rect>> Labels::clip_polygons(Annotation& polygons,
                                                       const Rect& frame) const {
  std::vector<std::vector<Point>> left(whole_areas_.size());
  std::vector<std::optional<Rect>> extents(whole_areas_.size());
  std::vector<Vertex> kept;
  std::vector<Point> clipped;
  for_each_ring(polygons, [&](std::size_t instance, float ring, const std::vector<Point>& outline) {
    clipped = outline;
    clip_outline(clipped, sides_of(frame));
    // An outline that passes round a corner of the frame is cut to that corner, without holding it.
    const auto real = [&](Point p) {
      const bool corner =
          (p.x == frame.left || p.x == frame.right) && (p.y == frame.top || p.y == frame.bottom);
      return !corner || encloses(outline, {p.x + (p.x == frame.left ? 1e-3 : -1e-3),
                                           p.y + (p.y == frame.top ? 1e-3 : -1e-3)});
    };
    if (instance < extents.size() && outline.size() >= 3) {
      extents[instance].emplace();
      std::ranges::copy_if(clipped, std::back_inserter(left[instance]), real);
    }
    append_ring(kept, clipped, instance, ring);
  });
  set_vertices(polygons, kept);
  for (std::size_t i = 0; i < extents.size(); ++i) {
    extents[i] = extents[i] ? std::optional(extent_of(left[i])) : std::nullopt;
  }
  return extents;
}

void Labels::clip(const Rect& frame, Boxes boxes) {
  std::vector<std::optional<Rect>> extents(whole_areas_.size());
  for (Annotation& annotation : annotations_) {
    if (annotation.field->kind == Kind::keypoints) {
      hide_keypoints(annotation, [&](Point p) { return !frame.contains(p); });
    } else if (annotation.field->kind == Kind::polygons) {
      auto found = clip_polygons(annotation, frame);
      extents = &annotation == first(Kind::polygons) ? std::move(found) : std::move(extents);
    }
  }
  for (Annotation& annotation : annotations_) {
    const bool decides = boxes == Boxes::from_polygons && &annotation == first(Kind::boxes);
    for (std::size_t i = 0; annotation.field->kind == Kind::boxes && i < extents.size(); ++i) {
      StoredBox& box = annotation.as<StoredBox>()[i];
      const Rect cut = (decides ? extents[i].value_or(box.rect()) : box.rect()).intersection(frame);
      box.set(cut.empty() ? Rect() : cut);
    }
  }
  keep_if([&](const InstanceFacts& facts) { return keeps_lost_ || !facts.box.empty(); });
}

void Labels::cover(const Rect& rect) {
  for (Annotation& annotation : annotations_) {
    if (annotation.field->kind == Kind::keypoints) {
      hide_keypoints(annotation, [&](Point p) { return rect.contains(p); });
    } else if (annotation.field->kind == Kind::polygons) {
      cut_hole(annotation, rect);
    }
  }
  keep_if([&](const InstanceFacts& facts) {
    return facts.box.intersection(rect).area() < facts.box.area();
  });
  for (std::size_t i = 0; i < whole_areas_.size(); ++i) {
    const Rect box = first(Kind::boxes)->as<StoredBox>()[i].rect();
    whole_areas_[i] *= box.area() / (box.area() - box.intersection(rect).area());
  }
}

}  // namespace dlcache
