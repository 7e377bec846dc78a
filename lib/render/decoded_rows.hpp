// DecodedRows decodes a region of an image as its rows are asked for, into memory that is small
// enough to stay in the processor's cache. A thread may have one at a time.
#pragma once

#include <vector>

#include "kernels/pixels.hpp"
#include "store/column.hpp"

namespace dlcache {

class DecodedRows {
 public:
  /// `shape` has the region's size. The image must outlive this, and its codec must decode regions.
  DecodedRows(const StoredValue& image, const PixelView& shape, Slice rows, Slice columns);

  /// Returns these rows of the region, which stay valid until the next call. At least
  /// PixelRows::kOverread bytes after each row may be read.
  PixelView rows(Slice wanted);

 private:
  /// Makes room for the rows up to `stop`, and may drop those before `start`.
  void make_room(std::int64_t start, std::int64_t stop);
  [[nodiscard]] std::byte* place_of(std::int64_t row) const;

  const StoredValue* image_;
  PixelView shape_;
  /// The region, in the image.
  Slice rows_, columns_;
  /// The rows of the region that are in memory.
  Slice held_ = {0, 0};
  std::vector<std::byte>* memory_;
  /// The first held pixel is this far into the memory.
  std::int64_t offset_ = 0;
};

}  // namespace dlcache
