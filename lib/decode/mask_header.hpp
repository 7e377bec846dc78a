// What a mask file says about its values before its pixels.
#pragma once

#include <cstdint>
#include <vector>

#include "base/file.hpp"
#include "dlcache/array.hpp"

namespace dlcache {

struct MaskHeader {
  /// The least that holds the file's values.
  DType dtype = DType::uint8;
  /// It is grey and has fewer than 8 bits, so that its white is below 255.
  bool shallow = false;
  /// It has three channels or is lossy, so that only its pixels tell whether it can be stored.
  bool doubtful = false;
  /// Each index's colour, as 0xRRGGBB. Empty if it has no palette.
  std::vector<std::uint32_t> palette;
  bool gif = false;
};

/// Throws Error, without naming the file.
MaskHeader read_mask_header(const Path& path);

/// The level of white in a grey PNG or PNM, such as 1 if it has one bit. 0 for any other file.
int white_level_of(Bytes start);

}  // namespace dlcache
