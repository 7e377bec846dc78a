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

/// Takes a value for each field. Throws std::invalid_argument, naming the field, if one is wrong.
void check_sample(const Manifest& manifest, std::span<const Value> values);

}  // namespace dlcache
