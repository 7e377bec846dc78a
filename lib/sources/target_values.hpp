// A target's value in `SourceItem::values`. With thousands of classes and a few in each image, the
// stored bytes of all samples would not fit in memory, so a value that is mostly one number is kept
// as that number and the exceptions.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "dlcache/field.hpp"

namespace dlcache {

struct TargetEntry {
  std::uint32_t index = 0;
  float value = 0;
};

/// The value that is `fill` except at `entries`. It is the stored bytes, unless it is shorter.
std::string pack_target(const Field& field, float fill, std::span<const TargetEntry> entries);

std::vector<float> unpack_target(const Field& field, std::string_view packed);

}  // namespace dlcache
