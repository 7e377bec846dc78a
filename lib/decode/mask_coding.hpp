// From a mask's pixels to its values. Every failure throws Error, without naming the file.
#pragma once

#include <opencv2/core.hpp>

#include "base/refusal.hpp"
#include "decode/color_table.hpp"
#include "dlcache/array.hpp"

namespace dlcache {

/// The most colours that `--mask-colors auto` numbers.
inline constexpr std::size_t kMaxAutoColors = 256;

constexpr std::uint32_t pack_color(std::uint32_t red, std::uint32_t green, std::uint32_t blue) {
  return (red << 16U) | (green << 8U) | blue;
}

/// All that decides a mask's values, beside its file. With neither colours nor a threshold, they
/// are the file's palette indices or grey levels.
struct MaskCoding {
  DType dtype = DType::uint8;
  /// Null or empty for none.
  const ColorTable* colors = nullptr;
  /// Levels from this one up become 1, and the others 0. It is 0 for none.
  int threshold = 0;
  /// Above 1, grey levels of under 8 bits are scaled so that white becomes this.
  int white = 1;

  [[nodiscard]] bool has_colors() const { return colors != nullptr && !colors->empty(); }
  /// Whether it goes by what the pixels look like, and not by their indices.
  [[nodiscard]] bool needs_colors() const { return has_colors() || threshold > 0; }
};

/// Reads the masks by their colours, with `--mask-colors auto`.
Remedy numbering_colors();

/// Thresholds the masks, if these pixels have a dark and a light level and little in between.
std::vector<Remedy> thresholding(const cv::Mat& pixels);

/// Adds the colours of 8-bit pixels, and stops once there are more than `kMaxAutoColors`.
void add_colors(const cv::Mat& pixels, ColorTable& colors);

/// Converts the rows of one mask, which may come in pieces.
class MaskCoder {
 public:
  /// `white` is the file's level of white, or 0 if it has none. The coding's colours must outlive
  /// this.
  MaskCoder(const MaskCoding& coding, int height, int white)
      : coding_(coding), height_(height), white_(white) {}

  /// `pixels` start at row `top`. They are grey or RGB, perhaps with alpha. The result has one
  /// channel, of any depth.
  cv::Mat values(const cv::Mat& pixels, std::int64_t top);

 private:
  void check_alpha(const cv::Mat& pixels);

  MaskCoding coding_;
  int height_;
  int white_;
  std::int64_t rows_seen_ = 0;
  cv::Mat first_pixel_;
  bool color_varies_ = false;
  bool alpha_varies_ = false;
};

}  // namespace dlcache
