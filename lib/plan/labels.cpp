#include "plan/labels.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/errors.hpp"

namespace dlcache {
namespace {

struct StoredBox {
  float left, top, right, bottom;

  [[nodiscard]] Rect rect() const { return {left, top, right, bottom}; }

  void set(const Rect& to) {
    *this = {static_cast<float>(to.left), static_cast<float>(to.top), static_cast<float>(to.right),
             static_cast<float>(to.bottom)};
  }
};

template <typename T, typename Forward>
void move_points(std::span<T> points, const Forward& forward) {
  for (T& point : points) {
    const Point moved = forward({point.x, point.y});
    point.x = static_cast<float>(moved.x);
    point.y = static_cast<float>(moved.y);
  }
}

void set_vertices(Annotation& polygons, std::span<const Vertex> vertices) {
  const auto bytes = std::as_bytes(vertices);
  polygons.bytes.assign(bytes.begin(), bytes.end());
  polygons.shape[0] = std::ssize(vertices);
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

bool is_shares(const Field& field) {
  return field.kind == Kind::label && field.dtype == DType::float32;
}

void append_rows(Annotation& to, const Annotation& from) {
  if (from.shape[0] == 0) {
    return;
  }
  const std::int64_t rows = to.shape[0];
  if (rows > 0 && !std::equal(to.shape.begin() + 1, to.shape.end(), from.shape.begin() + 1)) {
    fail("field {} cannot be joined with another sample's, since their shapes are {} and {}",
         quote(to.field->name), describe_shape(to.shape), describe_shape(from.shape));
  }
  to.shape = from.shape;
  to.shape[0] += rows;
  to.bytes.insert(to.bytes.end(), from.bytes.begin(), from.bytes.end());
}

}  // namespace

void for_each_ring(const Annotation& polygons,
                   const std::function<void(std::size_t, float, std::vector<Point>&)>& visit) {
  const auto vertices = polygons.as<Vertex>();
  std::vector<Point> outline;
  for (std::size_t i = 0; i < vertices.size(); ++i) {
    const Vertex& vertex = vertices[i];
    outline.push_back({vertex.x, vertex.y});
    if (i + 1 == vertices.size() || vertices[i + 1].instance != vertex.instance ||
        vertices[i + 1].ring != vertex.ring) {
      visit(static_cast<std::size_t>(vertex.instance), vertex.ring, outline);
      outline.clear();
    }
  }
}

void Labels::add(const Field& field, const ValueSlice& stored) {
  const bool counted =
      std::ranges::any_of(annotations_, [](const Annotation& a) { return a.field->per_instance; });
  Annotation& added = annotations_.emplace_back(
      Annotation{&field, is_shares(field) ? Extents(field.shape) : stored.shape(), {}});
  added.bytes.resize(byte_size(field.dtype, added.shape));
  if (!is_shares(field)) {
    stored.read(added.bytes.data());
  } else if (std::int64_t label = 0;
             stored.read(reinterpret_cast<std::byte*>(&label)), label >= field.shape[0]) {
    fail("field {} has the label {}, but num_classes is {}", quote(field.name), label,
         field.shape[0]);
  } else if (label < 0) {
    fail(
        "field {} has the label {}, which means no class and cannot be mixed. Leave unlabelled "
        "samples out with subset(), or leave the field out with `fields`",
        quote(field.name), label);
  } else {
    added.as<float>()[static_cast<std::size_t>(label)] = 1;
  }
  if (field.per_instance && counted && std::cmp_not_equal(added.shape[0], instances_)) {
    fail("field {} has {} instances, and the other fields {}", quote(field.name), added.shape[0],
         instances_);
  }
  if (field.kind == Kind::polygons && !std::ranges::all_of(added.as<Vertex>(), [](const Vertex& v) {
        return v.instance >= 0 && v.instance <= 0x1p24F;
      })) {
    fail("field {} has a vertex of an impossible instance", quote(field.name));
  }
  if (field.per_instance) {
    instances_ = static_cast<std::size_t>(added.shape[0]);
  } else if (field.kind == Kind::polygons && !counted && added.shape[0] > 0) {
    instances_ =
        std::max(instances_, static_cast<std::size_t>(added.as<Vertex>().back().instance) + 1);
  }
  whole_areas_.resize(first(Kind::boxes) != nullptr ? instances_ : 0);
}

const Annotation& Labels::named(std::string_view name) const {
  return *std::ranges::find_if(annotations_,
                               [&](const Annotation& a) { return a.field->name == name; });
}

void Labels::set_target(std::string_view name, std::span<const double> values) {
  Annotation& target = *std::ranges::find_if(
      annotations_, [&](const Annotation& a) { return a.field->name == name; });
  std::ranges::transform(values, target.as<float>().begin(),
                         [](double value) { return static_cast<float>(value); });
}

const Annotation* Labels::first(Kind kind) const {
  const auto found =
      std::ranges::find(annotations_, kind, [](const Annotation& a) { return a.field->kind; });
  return found == annotations_.end() ? nullptr : &*found;
}

std::vector<Rect> Labels::boxes() const {
  std::vector<Rect> rects(whole_areas_.size());
  for (std::size_t i = 0; i < rects.size(); ++i) {
    rects[i] = first(Kind::boxes)->as<StoredBox>()[i].rect();
  }
  return rects;
}

void Labels::set_box(std::size_t instance, const Rect& box) {
  Annotation& boxes = *std::ranges::find(annotations_, Kind::boxes,
                                         [](const Annotation& a) { return a.field->kind; });
  boxes.as<StoredBox>()[instance].set(box);
  whole_areas_[instance] = box.area();
}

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
    fail("flip_index has {} entries, but field {} has {} keypoints", order.size(),
         quote(annotation.field->name), count);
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

void Labels::forget_cuts() {
  // A box may be looser than its polygon, to whose extent it will shrink.
  std::vector<Rect> extents(whole_areas_.size());
  if (const Annotation* polygons = first(Kind::polygons)) {
    for_each_ring(*polygons,
                  [&](std::size_t instance, float /*ring*/, std::vector<Point>& outline) {
                    if (instance < extents.size()) {
                      const auto corners = extents[instance].corners();
                      outline.insert(outline.end(), corners.begin(),
                                     extents[instance].empty() ? corners.begin() : corners.end());
                      extents[instance] = extent_of(outline);
                    }
                  });
  }
  for (std::size_t i = 0; i < extents.size(); ++i) {
    const double area = first(Kind::boxes)->as<StoredBox>()[i].rect().area();
    whole_areas_[i] = extents[i].empty() ? area : std::min(area, extents[i].area());
  }
}

void Labels::keep_if(const std::function<bool(const InstanceFacts&)>& wanted) {
  const Annotation* boxes = first(Kind::boxes);
  if (boxes == nullptr) {
    return;
  }
  std::vector<bool> kept(whole_areas_.size());
  const Annotation* polygons = first(Kind::polygons);
  for (const Vertex& vertex :
       polygons != nullptr ? polygons->as<Vertex>() : std::span<const Vertex>()) {
    if (const auto instance = static_cast<std::size_t>(vertex.instance); instance < kept.size()) {
      kept[instance] = true;
    }
  }
  for (std::size_t i = 0; i < kept.size(); ++i) {
    const Rect box = boxes->as<StoredBox>()[i].rect();
    kept[i] = wanted({box, whole_areas_[i] > 0 ? box.area() / whole_areas_[i] : 0, kept[i]});
  }
  keep(kept);
}

void Labels::keep_first(std::size_t count) {
  std::vector<bool> kept(std::min(count, instances()), true);
  kept.resize(instances(), false);
  keep(kept);
}

void Labels::keep(const std::vector<bool>& kept) {
  std::vector<std::size_t> rows;
  std::vector<float> numbers(kept.size(), -1);
  for (std::size_t i = 0; i < kept.size(); ++i) {
    if (kept[i]) {
      numbers[i] = static_cast<float>(rows.size());
      rows.push_back(i);
    }
  }
  if (rows.size() == kept.size()) {
    return;
  }
  const auto keep_rows = [&](auto& values) {
    const std::size_t width = values.size() / kept.size();
    for (std::size_t i = 0; i < rows.size() * width; ++i) {
      values[i] = values[(rows[i / width] * width) + (i % width)];
    }
    values.resize(rows.size() * width);
  };
  instances_ = rows.size();
  keep_rows(whole_areas_);
  for (Annotation& annotation : annotations_) {
    if (annotation.field->per_instance) {
      keep_rows(annotation.bytes);
      annotation.shape[0] = std::ssize(rows);
    } else if (annotation.field->kind == Kind::polygons) {
      std::vector<Vertex> vertices;
      for (const Vertex& vertex : annotation.as<Vertex>()) {
        if (const auto instance = static_cast<std::size_t>(vertex.instance);
            instance < kept.size() && kept[instance]) {
          vertices.push_back({vertex.x, vertex.y, numbers[instance], vertex.ring});
        }
      }
      set_vertices(annotation, vertices);
    }
  }
}

void Labels::join(const Labels& other, double share) {
  const auto before = static_cast<float>(instances_);
  instances_ += other.instances_;
  for (std::size_t number = 0; number < annotations_.size(); ++number) {
    Annotation& own = annotations_[number];
    const Annotation& theirs = other[number];
    if (own.field->per_instance) {
      append_rows(own, theirs);
    } else if (own.field->kind == Kind::polygons) {
      append_rows(own, theirs);
      for (Vertex& vertex : own.as<Vertex>().last(theirs.as<Vertex>().size())) {
        vertex.instance += before;
      }
    } else if (is_shares(*own.field) || own.field->kind == Kind::target) {
      // A target's NaN spreads to the mix, unless its sample has no part in that.
      const auto weigh = [](double value, double weight) {
        return weight > 0 ? value * weight : 0;
      };
      std::ranges::transform(own.as<float>(), theirs.as<float>(), own.as<float>().begin(),
                             [&](double one, double two) {
                               return static_cast<float>(weigh(one, 1 - share) + weigh(two, share));
                             });
    }
  }
  whole_areas_.insert(whole_areas_.end(), other.whole_areas_.begin(), other.whole_areas_.end());
}

void Labels::smooth(double share) {
  for (Annotation& annotation : annotations_) {
    if (is_shares(*annotation.field)) {
      const auto kept = static_cast<float>(1 - share);
      const auto spread = static_cast<float>(share / real(annotation.shape[0]));
      for (float& weight : annotation.as<float>()) {
        weight = (weight * kept) + spread;
      }
    }
  }
}

}  // namespace dlcache
