#include "plan/labels.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/errors.hpp"

namespace dlcache {
namespace {

bool is_shares(const Field& field) {
  return field.kind == Kind::label && field.dtype == DType::float32;
}

void append_rows(Annotation& to, const Annotation& from) {
  if (from.shape[0] == 0) {
    return;
  }
  const std::int64_t rows = to.shape[0];
  if (rows > 0 && !std::equal(to.shape.begin() + 1, to.shape.end(), from.shape.begin() + 1)) {
    fail("field {} cannot be mixed, because its shape is {} in one sample and {} in the other",
         quote(to.field->name), describe_shape(to.shape), describe_shape(from.shape));
  }
  to.shape = from.shape;
  to.shape[0] += rows;
  to.bytes.insert(to.bytes.end(), from.bytes.begin(), from.bytes.end());
}

void assign(Annotation& annotation, const Array& array) {
  const Field& field = *annotation.field;
  const auto fits = [](std::int64_t wanted, std::int64_t length) {
    return wanted == kRagged || wanted == length;
  };
  if (array.dtype != field.dtype || !std::ranges::equal(field.shape, array.shape, fits)) {
    fail("field {} was returned as {} with the shape {}, but it must be {} with the shape {}",
         quote(field.name), name_of(array.dtype), describe_shape(array.shape), name_of(field.dtype),
         describe_shape(field.shape));
  }
  if ((field.kind == Kind::boxes || field.kind == Kind::polygons) &&
      !std::ranges::all_of(array.values<float>(), [](float x) { return std::isfinite(x); })) {
    fail("field {} was returned with a coordinate that is NaN or infinite", quote(field.name));
  }
  annotation.shape = Extents(array.shape);
  annotation.bytes.assign(array.data.get(), array.data.get() + byte_size(array.dtype, array.shape));
}

}  // namespace

void set_vertices(Annotation& polygons, std::span<const Vertex> vertices) {
  const auto bytes = std::as_bytes(vertices);
  polygons.bytes.assign(bytes.begin(), bytes.end());
  polygons.shape[0] = std::ssize(vertices);
}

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
        "field {} has the label {}, which marks an unlabelled sample and cannot be mixed. Exclude "
        "unlabelled samples with subset(), or exclude the field with `fields`",
        quote(field.name), label);
  } else {
    added.as<float>()[static_cast<std::size_t>(label)] = 1;
  }
  count_instances();
}

void Labels::replace(const Sample& changed, const Rect& frame) {
  if (std::ranges::none_of(annotations_,
                           [&](const Annotation& a) { return changed.contains(a.field->name); })) {
    return;
  }
  instances_ = 0;
  for (Annotation& annotation : std::exchange(annotations_, {})) {
    if (const auto found = changed.find(annotation.field->name); found != changed.end()) {
      assign(annotation, found->second);
    }
    annotations_.push_back(std::move(annotation));
    count_instances();
  }
  clip(frame, Boxes::as_given);
  forget_cuts();
}

void Labels::count_instances() {
  const Annotation& added = annotations_.back();
  const Field& field = *added.field;
  const bool has_instances = std::any_of(annotations_.begin(), annotations_.end() - 1,
                                         [](const Annotation& a) { return a.field->per_instance; });
  if (field.per_instance && has_instances && std::cmp_not_equal(added.shape[0], instances_)) {
    fail("field {} has {}, but the other per-instance fields have {}", quote(field.name),
         counted(added.shape[0], "instance"), instances_);
  }
  if (field.kind == Kind::polygons && !std::ranges::all_of(added.as<Vertex>(), [](const Vertex& v) {
        return v.instance >= 0 && v.instance <= 0x1p24F;
      })) {
    fail("field {} has a vertex whose instance number is invalid", quote(field.name));
  }
  if (field.per_instance) {
    instances_ = static_cast<std::size_t>(added.shape[0]);
  } else if (field.kind == Kind::polygons && !has_instances && added.shape[0] > 0) {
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
