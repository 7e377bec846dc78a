#include "compiler/record_pairs.hpp"

#include "base/errors.hpp"

namespace dlcache {

int scale_lost_by_resizing(std::span<const PreparedImage> images) {
  for (const PreparedImage& small : images) {
    for (const PreparedImage& large : images) {
      const int scale = large.original_size.width / small.original_size.width;
      const auto is_scaled = [&](cv::Size2l from, cv::Size2l to) {
        return from * std::int64_t{scale} == to;
      };
      if (scale > 1 && is_scaled(small.original_size, large.original_size) &&
          !is_scaled(small.size, large.size)) {
        return scale;
      }
    }
  }
  return 0;
}

void LostScaleCheck::add(int scale) {
  constexpr int kEnough = 16;
  if (seen_ < kEnough) {
    scale_ = seen_ == 0 || scale == scale_ ? scale : 0;
    if (++seen_ == kEnough) {
      finish();
    }
  }
}

void LostScaleCheck::finish() const {
  if (scale_ > 0) {
    fail_with(
        {{"To keep the original sizes", {{"short_side", ""}, {"long_side", ""}, {"size", ""}}}},
        "each sample has a pair of images, one {} times as large as the other. Resizing would make "
        "them the same size",
        scale_);
  }
}

}  // namespace dlcache
