// Handles the transparency of an image that is stored without its alpha channel.
#pragma once

#include <array>

#include "base/refusal.hpp"
#include "decode/prepare.hpp"

namespace dlcache {

/// Blends grey or RGB with alpha over the background, with the rounding of Pillow's
/// `alpha_composite`, and drops the alpha. `full` is the level of white and of opaque pixels.
cv::Mat composite(const cv::Mat& pixels, Background background, int full);

/// Detects a drawing, which here means an image of one colour whose content is all in its alpha.
class DrawingCheck {
 public:
  /// Takes further rows of grey or RGB with alpha, of 8 or 16 bits. Returns false as soon as the
  /// colour varies, after which no more rows are needed.
  bool add(const cv::Mat& rows);

  /// Throws a Refusal if the rows are a drawing that `options` would store blank.
  void finish(const PixelOptions& options, int full) const;

 private:
  template <typename T>
  void add_row(const T* row, int width);
  [[nodiscard]] int colour_spread() const;

  std::size_t channels_ = 0;
  std::array<int, 4> least_ = {UINT16_MAX, UINT16_MAX, UINT16_MAX, UINT16_MAX};
  std::array<int, 4> most_ = {};
};

/// Returns whether pixels without their alpha are nearly one colour, as a drawing's would be.
bool is_nearly_blank(const cv::Mat& pixels);

/// Chooses one remedy that suits all the drawings of a dataset.
class BackgroundChoice {
 public:
  /// Takes the remedies of one unreadable file, whatever its problem.
  void add(const std::vector<Remedy>& remedies);

  /// Replaces the backgrounds among `remedies` by one that shows every drawing or, if there is
  /// none, by keeping the alpha.
  [[nodiscard]] std::vector<Remedy> narrow(std::vector<Remedy> remedies) const;

 private:
  /// These are the backgrounds that suit every drawing so far. It is unset before the first.
  std::optional<std::vector<Remedy>> common_;
};

}  // namespace dlcache
