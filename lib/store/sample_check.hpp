// Checks a sample before it is written.
#pragma once

#include <span>

#include "store/grid.hpp"
#include "store/manifest.hpp"

namespace dlcache {

/// The caller's elements for one field of one sample.
struct Value {
  DType dtype = DType::uint8;
  Extents shape;
  /// The bytes are needed only if the field `has_checked_elements`.
  Bytes bytes;
};

/// Returns whether `check_sample` reads the elements, as for labels, targets, boxes and polygons.
bool has_checked_elements(const Field& field);

/// Throws std::invalid_argument unless the bytes match the shape, of at most `max_axes` axes.
void check_view(std::string_view name, const ArrayView& array, std::size_t max_axes);

/// Throws std::invalid_argument unless the value has the field's dtype and a shape that suits it.
void check_layout(const Field& field, const Value& value);

/// Takes a value for each field. Throws std::invalid_argument, naming the field, if one is wrong.
/// Labels are below `classes`, unless that is 0.
void check_sample(std::span<const Field> fields, std::size_t classes,
                  std::span<const Value> values);

}  // namespace dlcache
