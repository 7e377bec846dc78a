// Tells masks from photographs by their pixels. A mask has large areas of a few flat values.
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

/// Judges one file. Most photographs are recognised by their file's size, without being decoded.
Appearance appearance_of(const Path& file);

/// Judges files of one kind by an evenly spaced sample of them. They are masks if more of the
/// sampled files look like masks than like photographs.
Appearance appearance_of(std::span<const Path> files);

/// Returns whether two images have the same size, allowing a quarter turn, or true if unknown.
bool have_one_size(const Path& one, const Path& other);

/// Returns whether `large` has twice the sides of `small`, or a higher whole multiple of them.
bool is_enlarged(const Path& small, const Path& large);

/// Returns whether each pair shows the same subject, such as a noisy image and its clean version,
/// or a photograph and its depth map. It looks for sizes or pixels that agree within the pairs.
bool belong_together(std::span<const std::array<Path, 2>> pairs);

}  // namespace dlcache
