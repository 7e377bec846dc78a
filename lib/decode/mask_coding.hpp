// Converts a mask's pixels to its values. Every failure throws Error, without naming the file.
#pragma once

#include <opencv2/core.hpp>

#include "base/refusal.hpp"
#include "decode/color_table.hpp"
#include "dlcache/array.hpp"

namespace dlcache {

/// `--mask-colors auto` numbers at most this many colours.
inline constexpr std::size_t kMaxAutoColors = 256;

constexpr std::uint32_t pack_color(std::uint32_t red, std::uint32_t green, std::uint32_t blue) {
  return (red << 16U) | (green << 8U) | blue;
}

/// Says how a mask's pixels become values. With neither colours nor a threshold, the values are the
/// file's palette indices or grey levels.
struct MaskCoding {
  DType dtype = DType::uint8;
  /// This is null or empty if the mask is not colour-coded.
  const ColorTable* colors = nullptr;
  /// Levels from this one up become 1, and the others 0. A threshold of 0 turns that off.
  int threshold = 0;
  /// If this is above 1, grey levels of under 8 bits are scaled so that white has this value.
  int white = 1;

  [[nodiscard]] bool has_colors() const { return colors != nullptr && !colors->empty(); }
  /// Returns whether the coding needs the pixels' colours, rather than their palette indices.
  [[nodiscard]] bool needs_colors() const { return has_colors() || threshold > 0; }
};

/// Returns the remedy that reads the masks by their colours, with `--mask-colors auto`.
Remedy numbering_colors();

/// Returns the remedy that thresholds the masks if these pixels are nearly all dark or light.
std::vector<Remedy> thresholding(const cv::Mat& pixels);

/// Adds the colours of 8-bit pixels, and stops once there are more than `kMaxAutoColors`.
void add_colors(const cv::Mat& pixels, ColorTable& colors);

/// Converts the rows of one mask, which may come in pieces.
class MaskCoder {
 public:
  /// `white` is the file's level of white, or 0 for none. The coding's colours must outlive this.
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
