// What a sample must satisfy to be written.
#pragma once

#include <span>

#include "store/grid.hpp"
#include "store/manifest.hpp"

namespace dlcache {

/// The caller's elements for one field of one sample.
struct Value {
  DType dtype = DType::uint8;
  Extents shape;
  /// They are needed only if the field `has_checked_elements`.
  Bytes bytes;
};

/// Whether `check_sample` reads the field's elements, as it does for labels, boxes and polygons.
bool has_checked_elements(const Field& field);

/// Throws std::invalid_argument unless the array has its shape's bytes, and at most `most_axes`.
void check_view(std::string_view name, const ArrayView& array, std::size_t most_axes);

/// Takes one value for each of the manifest's fields. Throws std::invalid_argument, naming the
/// field.
void check_sample(const Manifest& manifest, std::span<const Value> values);

}  // namespace dlcache
