// The annotations of one sample that follow its pixels, held in memory while transforms change
// them. Instances are the rows of the per-instance fields, and are kept or dropped in all of them
// at once.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "plan/geometry.hpp"
#include "store/value_slice.hpp"

namespace dlcache {

struct Keypoint {
  float x, y, visibility;
};

struct Vertex {
  float x, y, instance, ring;
};

/// One field's value.
struct Annotation {
  /// As it appears in a batch. A label that is float32 there is a share for each class.
  const Field* field = nullptr;
  Extents shape;
  std::vector<std::byte> bytes;

  template <typename T>
  [[nodiscard]] std::span<T> as() {
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  template <typename T>
  [[nodiscard]] std::span<const T> as() const {
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
};

/// Calls `visit(instance, ring, outline)` for each ring of a polygons field. It may change the
/// outline.
void for_each_ring(const Annotation& polygons,
                   const std::function<void(std::size_t, float, std::vector<Point>&)>& visit);

/// What is known of an instance that has a box. With several fields of boxes, the first decides.
struct InstanceFacts {
  Rect box;
  /// The box's area, over what it would be if the instance had only been scaled and never cut.
  double visibility = 1;
  bool has_polygon = false;
};

class Labels {
 public:
  enum class Boxes : std::uint8_t { as_given, from_polygons };

  /// Reads one more field, which must outlive this.
  void add(const Field& field, const ValueSlice& stored);

  [[nodiscard]] const Annotation& operator[](std::size_t number) const {
    return annotations_[number];
  }

  [[nodiscard]] std::span<const Annotation> all() const { return annotations_; }

  /// It must be there.
  [[nodiscard]] const Annotation& named(std::string_view name) const;

  /// Null if there is none.
  [[nodiscard]] const Annotation* first(Kind kind) const;

  [[nodiscard]] std::size_t instances() const { return instances_; }

  /// A box becomes the extent of its corners.
  void move(const Matrix& forward);

  /// In one annotation, point i of each instance becomes what was point `order[i]`.
  void reorder_keypoints(std::size_t number, std::span<const std::int64_t> order);

  /// Cuts boxes and polygons, and makes the keypoints outside invisible. An instance goes when
  /// nothing is left of its box, which may first become the extent of what is left of its polygon.
  void clip(const Rect& frame, Boxes boxes = Boxes::from_polygons);

  /// From here on, `clip` drops no instance.
  void keep_lost() { keeps_lost_ = true; }

  /// Something else is drawn over this. Keypoints under it become invisible, polygons get a hole,
  /// and boxes are less visible.
  void cover(const Rect& rect);

  /// Counts every box as whole from here on.
  void forget_cuts();

  /// Without boxes, it keeps all.
  void keep_if(const std::function<bool(const InstanceFacts&)>& wanted);
  void keep_first(std::size_t count);

  /// Appends the other's instances, and gives its classes this share.
  void join(const Labels& other, double share);

 private:
  void keep(const std::vector<bool>& kept);
  /// For each instance: the extent of what is left, or nothing if it had no polygon.
  std::vector<std::optional<Rect>> clip_polygons(Annotation& polygons, const Rect& frame) const;

  std::vector<Annotation> annotations_;
  std::size_t instances_ = 0;
  bool keeps_lost_ = false;
  /// For each box of the first field: its area if it had never been cut.
  std::vector<double> whole_areas_;
};

}  // namespace dlcache
