// What can be learnt about a mask file's values without decoding its pixels.
#pragma once

#include <cstdint>
#include <vector>

#include "base/file.hpp"
#include "dlcache/array.hpp"

namespace dlcache {

struct MaskHeader {
  /// This is the smallest dtype that holds the file's values.
  DType dtype = DType::uint8;
  /// Whether the file is grey with fewer than 8 bits, so that its white is below 255.
  bool shallow = false;
  /// Whether it may have several channels or be lossy, so only its pixels tell if it can be stored.
  bool doubtful = false;
  /// This holds each index's colour as 0xRRGGBB. It is empty if the file has no palette.
  std::vector<std::uint32_t> palette;
  bool gif = false;
};

/// Throws Error, without naming the file, if the header cannot be read.
MaskHeader read_mask_header(const ByteReader& file);

/// Returns the level of white in a grey PNG or a PNM, such as 1 for one bit, or 0 for other files.
int white_level_of(Bytes start);

}  // namespace dlcache
