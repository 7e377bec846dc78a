// Packs a target for `SourceItem::values`. With thousands of classes and a few in each image, dense
// vectors for all samples would not fit in memory, so a vector that is mostly one number is kept as
// that number and the exceptions.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "dlcache/field.hpp"

namespace dlcache {

/// One element of a sparse target vector.
struct TargetEntry {
  std::uint32_t index = 0;
  float value = 0;
};

/// Packs a vector that is `fill` except at `entries`, in the sparse form only if that is shorter.
std::string pack_target(const Field& field, float fill, std::span<const TargetEntry> entries);

std::vector<float> unpack_target(const Field& field, std::string_view packed);

}  // namespace dlcache
