// Reads the part of a stored image that a plan needs.
#pragma once

#include <optional>
#include <span>

#include "kernels/pixel_rows.hpp"
#include "render/decoded_rows.hpp"

namespace dlcache {

/// Returns the box that covers these rows and columns of an image or a mask, in all channels.
Box region_of(const StoredValue& image, Slice rows, Slice columns);

/// A region of a stored image. It is read in place if it can be, and otherwise only the chunks that
/// it needs are decoded. A thread may have one at a time.
class SourcePixels {
 public:
  SourcePixels(const StoredValue& image, DType dtype, std::int64_t channels, Slice rows,
               Slice columns);
  /// Takes pixels that are in memory already.
  explicit SourcePixels(const PixelView& pixels) : view_(pixels) {}

  /// The result must not outlive this.
  [[nodiscard]] PixelRows rows();

 private:
  PixelView view_;
  std::optional<DecodedRows> decoded_;
};

/// Returns a copy with a one-pixel border of `fill`, which is valid until this thread's next call.
PixelView with_border(const PixelView& source, std::span<const float> fill);

}  // namespace dlcache
