// The fields that a source declares for its samples, beside their image and its original size.
#pragma once

#include <vector>

#include "decode/mask_coding.hpp"
#include "dlcache/field.hpp"
#include "sources/records/record.hpp"

namespace dlcache {

/// One declared field, and the origin of its values.
struct SourceField {
  /// The part of a SourceItem that holds the value. A cache has its fields in this order.
  enum class From : std::uint8_t {
    label,
    mask,
    /// These six come from the item's annotations, which are fitted to the stored image.
    boxes,
    categories,
    keypoints,
    polygons,
    tag,
    unique_keypoints,
    image_id,
    /// It is the next of the item's `values`.
    values
  };

  Field field;
  From from = From::values;
};

/// The list of a source's fields. A layout may declare them in any order, and a usual one twice.
class SourceFields {
 public:
  using From = SourceField::From;

  /// Declares a field of any kind, whose bytes each item has in its `values`, in the order of these
  /// calls. Only the field's first axis may be ragged.
  void add(Field field) { declare(std::move(field), From::values); }

  /// These declare the usual fields, under their usual names.
  void add_label() { declare(fields::label("label"), From::label); }
  void add_mask(DType dtype) { declare(fields::mask("mask", dtype), From::mask); }
  void add_image_id() { declare(fields::array("image_id", DType::int64, {}), From::image_id); }
  void add_polygons() { declare(fields::polygons("polygons"), From::polygons); }
  /// Declares the boxes and categories of instances.
  void add_instances();
  /// Gives each instance at least this many keypoints. A count of 0 declares nothing.
  void add_keypoints(std::int64_t count);
  /// Declares keypoints that belong to no instance. A count of 0 declares nothing.
  void add_unique_keypoints(std::int64_t count);
  /// Declares a field for each instance's `tag`, as bool or int64.
  void add_tag(std::string name, DType dtype) {
    declare(fields::array(std::move(name), dtype, {kRagged}, true), From::tag);
  }

  [[nodiscard]] std::span<const SourceField> all() const { return all_; }
  /// Returns the first field whose value comes from there, or null.
  [[nodiscard]] const Field* find(From from) const;
  [[nodiscard]] bool has(From from) const { return find(from) != nullptr; }
  [[nodiscard]] bool has_label() const { return has(From::label); }
  [[nodiscard]] bool has_mask() const { return has(From::mask); }
  [[nodiscard]] bool has_instances() const { return has(From::boxes); }
  /// Returns the number of keypoints that each instance has.
  [[nodiscard]] std::int64_t keypoints() const;

  /// Returns how a mask file's pixels become the stored values. The result refers to this object.
  [[nodiscard]] MaskCoding mask_coding() const;

  /// These three are the members of MaskCoding that have the same names.
  ColorTable mask_colors;
  int mask_threshold = 0;
  int mask_white = 1;

  /// These dense fields and further images each have a file beside the item's image, and follow it
  /// in the cache. The files decide their dtypes and channels.
  std::vector<Field> paired;

  /// A source of records has these fields, images too, and declares no others.
  std::vector<RecordField> records;
  /// Whether its samples also get the field "original_size", as those of a layout always do.
  bool has_original_size = false;
  /// This is the number of its classes, or 0 if they have no names.
  std::size_t record_classes = 0;
  [[nodiscard]] std::vector<Field> record_fields() const;

 private:
  void declare(Field field, From from);

  std::vector<SourceField> all_;
};

}  // namespace dlcache
