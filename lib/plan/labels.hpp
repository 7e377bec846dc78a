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

/// One row of a field of boxes.
struct StoredBox {
  float left, top, right, bottom;

  [[nodiscard]] Rect rect() const { return {left, top, right, bottom}; }

  void set(const Rect& to) {
    *this = {static_cast<float>(to.left), static_cast<float>(to.top), static_cast<float>(to.right),
             static_cast<float>(to.bottom)};
  }
};

struct Keypoint {
  float x, y, visibility;
};

/// One row of a polygons field. A ring is one closed outline of an instance.
struct Vertex {
  float x, y, instance, ring;
};

/// The value of one field, such as all the boxes of a sample.
struct Annotation {
  /// This describes the field as a batch has it. A float32 label holds a weight for each class.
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

void set_vertices(Annotation& polygons, std::span<const Vertex> vertices);

/// Calls `visit(instance, ring, outline)` for each ring. `visit` gets a copy that it may change.
void for_each_ring(const Annotation& polygons,
                   const std::function<void(std::size_t, float, std::vector<Point>&)>& visit);

/// What a filter is told of an instance. If there are several fields of boxes, the first is used.
struct InstanceFacts {
  Rect box;
  /// This is the box's area divided by the area that it would have if it had never been cut.
  double visibility = 1;
  bool has_polygon = false;
};

/// One thread changes the labels, and any threads may then read them.
class Labels {
 public:
  enum class Boxes : std::uint8_t { as_given, from_polygons };

  /// Reads the value of one more field. `field` must outlive this.
  void add(const Field& field, const ValueSlice& stored);

  /// Takes the values that a Callback has changed, and clips them to the frame. Throws Error for
  /// one that does not suit its field, or if the fields then disagree about the instances.
  void replace(const Sample& changed, const Rect& frame);

  [[nodiscard]] const Annotation& operator[](std::size_t number) const {
    return annotations_[number];
  }

  [[nodiscard]] std::span<const Annotation> all() const { return annotations_; }

  /// Returns the annotation of the field with this name, which must exist.
  [[nodiscard]] const Annotation& named(std::string_view name) const;

  /// Overwrites the values of the target with this name, which must exist and have as many.
  void set_target(std::string_view name, std::span<const double> values);

  /// Returns the first annotation of this kind, or null if there is none.
  [[nodiscard]] const Annotation* first(Kind kind) const;

  /// Returns the boxes of the first field that has any.
  [[nodiscard]] std::vector<Rect> boxes() const;

  /// Replaces one of those boxes. It then counts as fully visible.
  void set_box(std::size_t instance, const Rect& box);

  [[nodiscard]] std::size_t instances() const { return instances_; }

  /// Transforms all coordinates. A box becomes the bounding box of its transformed corners.
  void move(const Matrix& forward);

  /// Does the same for a perspective transform whose horizon may cross the labels, and cuts off
  /// what lies beyond that. A box's visibility is then measured against its old area × `growth`.
  void project(const Matrix& forward, double growth);

  /// Moves all coordinates by a function that bends straight lines. Outlines get a vertex at least
  /// every `step` pixels first, and a box becomes the bounding box of its outline.
  void bend(const std::function<Point(Point)>& forward, double step);

  /// In one annotation, point i of each instance becomes what was point `order[i]`.
  void reorder_keypoints(std::size_t number, std::span<const std::int64_t> order);

  /// Clips boxes and polygons, and makes keypoints outside the frame invisible. `from_polygons`
  /// fits each box to what is left of its polygon. An instance whose box ends up empty is dropped.
  void clip(const Rect& frame, Boxes boxes = Boxes::from_polygons);

  /// Keeps later calls of `clip` from dropping any instance.
  void keep_lost() { keeps_lost_ = true; }

  /// Records that something hides this rectangle. Keypoints under it become invisible, polygons get
  /// a hole, and boxes lose visibility. An instance whose box is wholly hidden is dropped.
  void cover(const Rect& rect);

  /// Counts every box as fully visible, so that only later cuts lower its visibility.
  void forget_cuts();

  /// Drops the instances that are not `wanted`. If there is no field of boxes, all are kept.
  void keep_if(const std::function<bool(const InstanceFacts&)>& wanted);
  void keep_first(std::size_t count);

  /// Appends the other's instances, and blends in its class weights and targets by `share`.
  void join(const Labels& other, double share);

  /// Spreads this share of the class weights evenly over all classes.
  void smooth(double share);

 private:
  /// Checks the annotation that was added last, and counts its instances.
  void count_instances();
  void keep(const std::vector<bool>& kept);
  /// Returns the bounding box of each instance's clipped polygon, or nothing if it had no polygon.
  std::vector<std::optional<Rect>> clip_polygons(Annotation& polygons, const Rect& frame) const;

  std::vector<Annotation> annotations_;
  std::size_t instances_ = 0;
  bool keeps_lost_ = false;
  /// This holds the area that each box of the first field would have if it had never been cut.
  std::vector<double> whole_areas_;
};

}  // namespace dlcache
