// Telling masks from photographs by their pixels. A mask has large areas of a few flat values.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/file.hpp"

namespace dlcache {

enum class Appearance : std::uint8_t {
  photo,
  mask,
  /// The file has one value throughout, is too large to look at, or cannot be read.
  unknown
};

/// Most photographs are told by their file's size, without being decoded.
Appearance appearance_of(const Path& file);

/// Judges files of one kind by a few of them, evenly spread. They are masks if most of those that
/// tell anything are.
Appearance appearance_of(std::span<const Path> files);

/// Whether the two have the same width and height, perhaps turned. True if that cannot be told.
bool have_one_size(const Path& one, const Path& other);

/// Whether each pair shows one scene twice, as a noisy image and its clean one do, or a photograph
/// and its depth. The signs are sizes that agree within pairs, and pixels that do.
bool belong_together(std::span<const std::array<Path, 2>> pairs);

}  // namespace dlcache
