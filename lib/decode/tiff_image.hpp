// A TIFF's pixels with the bands, depth and nodata that are stored, a few rows at a time. One
// thread uses it at a time. Every failure throws Error, without naming the file.
#pragma once

#include "decode/prepare.hpp"
#include "decode/tiff_samples.hpp"

namespace dlcache {

class TiffImage {
 public:
  /// It does not resize or turn.
  TiffImage(std::shared_ptr<const ByteReader> file, const PixelOptions& options);

  [[nodiscard]] const TiffHeader& header() const { return samples_.header(); }
  [[nodiscard]] bool sequential() const { return samples_.sequential(); }
  [[nodiscard]] int channels() const { return channels_; }
  [[nodiscard]] int depth() const { return depth_; }
  [[nodiscard]] std::optional<double> nodata() const { return nodata_; }

  /// Whether it is a picture whose alpha is dropped, or laid over a background.
  [[nodiscard]] bool loses_alpha() const { return loses_alpha_; }
  /// The level of white, once a picture's samples are colours.
  [[nodiscard]] int full_level() const;

  /// One channel, in which each pixel has a column for each band, since OpenCV stops at 512.
  cv::Mat read(Slice rows);

 private:
  std::vector<int> choose_bands(const PixelOptions& options);
  void choose_channels(std::optional<Channels> wanted, bool picture);
  void choose_depth(const PixelOptions& options);
  [[nodiscard]] cv::Mat to_colours(const cv::Mat& samples) const;

  TiffSamples samples_;
  /// Of the samples that are read.
  int bands_ = 0;
  /// What is done to them, in this order.
  Tones tones_ = Tones::plain;
  bool stretches_ = false;
  bool divides_ = false;
  std::optional<Background> background_;
  bool to_gray_ = false;
  std::optional<DType> dtype_;
  bool to_rgb_ = false;

  bool loses_alpha_ = false;
  int channels_ = 0;
  int depth_ = CV_8U;
  std::optional<double> nodata_;
};

}  // namespace dlcache
