#include "render/decoded_rows.hpp"

#include <algorithm>
#include <cstring>

#include "base/per_thread.hpp"
#include "kernels/pixel_rows.hpp"
#include "render/source_pixels.hpp"

namespace dlcache {
namespace {

constexpr std::int64_t kCacheLine = 64;
/// Rows that are no longer needed are dropped once the held ones would take more than this.
constexpr std::int64_t kMaxHeldRowBytes = std::int64_t{128} << 10U;

}  // namespace

DecodedRows::DecodedRows(const StoredValue& image, const PixelView& shape, Slice rows,
                         Slice columns)
    : image_(&image),
      shape_(shape),
      rows_(rows),
      columns_(columns),
      memory_(&per_thread<std::vector<std::byte>, DecodedRows>()) {
  // An odd number of cache lines puts neighbouring rows into different cache sets.
  shape_.stride =
      round_up((shape.width + (2 * kDecodeMargin)) * shape.pixel_bytes(), kCacheLine) | kCacheLine;
}

std::byte* DecodedRows::place_of(std::int64_t row) const {
  return memory_->data() + offset_ + ((row - held_.start) * shape_.stride);
}

void DecodedRows::make_room(std::int64_t start, std::int64_t stop) {
  const std::int64_t from = offset_ + ((start - held_.start) * shape_.stride);
  const bool drops = held_.size() == 0 || (stop - held_.start) * shape_.stride > kMaxHeldRowBytes;
  const std::int64_t first = drops ? start : held_.start;
  const std::int64_t margin = kDecodeMargin * shape_.pixel_bytes();
  const std::int64_t bytes =
      (2 * margin) + kCacheLine + ((stop - first) * shape_.stride) + PixelRows::kOverread;
  memory_->resize(std::max(memory_->size(), static_cast<std::size_t>(bytes)));
  if (held_.size() == 0) {
    // A decoder's stores start at multiples of its margin, and are quickest if they are aligned.
    offset_ = (-reinterpret_cast<std::intptr_t>(memory_->data() + margin) & (kCacheLine - 1)) +
              margin + (columns_.start % kDecodeMargin * shape_.pixel_bytes());
  } else if (drops) {
    std::memmove(memory_->data() + offset_, memory_->data() + from,
                 static_cast<std::size_t>((held_.stop - start) * shape_.stride));
  }
  held_.start = first;
}

PixelView DecodedRows::rows(Slice wanted) {
  if (wanted.start < held_.start || wanted.start >= held_.stop) {
    held_ = {wanted.start, wanted.start};
  }
  if (wanted.stop > held_.stop) {
    // Stopping inside a tile would decode some of its rows twice.
    const std::int64_t tile_end = round_up(rows_.start + wanted.stop, image_->grid().chunk[0]);
    const std::int64_t stop = std::min(tile_end, rows_.stop) - rows_.start;
    make_room(wanted.start, stop);
    image_->decode_region(
        region_of(*image_, {rows_.start + held_.stop, rows_.start + stop}, columns_),
        place_of(held_.stop), shape_.stride, true);
    held_.stop = stop;
  }
  PixelView view = shape_;
  view.data = place_of(wanted.start);
  view.height = wanted.size();
  return view;
}

}  // namespace dlcache
