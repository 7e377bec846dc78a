// Converts the images that a loader gives back into colours that can be displayed.
#pragma once

#include <opencv2/core.hpp>

#include "dlcache/transforms.hpp"

namespace dlcache::cli {

class TrueColours {
 public:
  /// Appends steps to `transforms` that undo every Normalize and cast to float32. A Normalize
  /// cannot simply be left out, since a later step's fill is in its units.
  explicit TrueColours(std::vector<Transform>& transforms);

  /// Converts a channels-last batch of one, which those transforms made from `stored` pixels, to
  /// 8-bit RGB. With fewer than three channels it shows the first as grey, or else the first three.
  [[nodiscard]] cv::Mat show(const Array& image, DType stored, std::size_t view) const;

 private:
  void follow(std::vector<Transform>& transforms, std::vector<Transform>& undoing);

  /// Whether the first cast to floats divides integers by their largest value.
  std::optional<bool> scaled_;
  /// The same for each view of a MultiView. It is unset if the cast comes after the views.
  std::vector<std::optional<bool>> views_scaled_;
};

}  // namespace dlcache::cli
