// Reads a TIFF a few rows at a time, converted to the bands, depth and nodata that are stored. One
// thread uses it at a time. Every failure throws Error, without naming the file.
#pragma once

#include "decode/prepare.hpp"
#include "decode/tiff_samples.hpp"

namespace dlcache {

class TiffImage {
 public:
  /// It ignores the options that resize, and does not apply the file's orientation.
  TiffImage(std::shared_ptr<const ByteReader> file, const PixelOptions& options);

  [[nodiscard]] const TiffHeader& header() const { return samples_.header(); }
  [[nodiscard]] bool sequential() const { return samples_.sequential(); }
  [[nodiscard]] int channels() const { return channels_; }
  [[nodiscard]] int depth() const { return depth_; }
  [[nodiscard]] std::optional<double> nodata() const { return nodata_; }

  /// Returns whether it is an ordinary image whose alpha is dropped or blended over a background.
  [[nodiscard]] bool loses_alpha() const { return loses_alpha_; }
  /// Returns the level of white after an ordinary image's samples are converted to colours.
  [[nodiscard]] int full_level() const;

  /// Returns one channel with each pixel's bands as columns, as OpenCV allows only 512 channels.
  cv::Mat read(Slice rows);

 private:
  std::vector<int> choose_bands(const PixelOptions& options);
  void choose_channels(std::optional<Channels> wanted, bool is_photo);
  void choose_depth(const PixelOptions& options);
  [[nodiscard]] cv::Mat to_colours(const cv::Mat& samples) const;

  TiffSamples samples_;
  /// This is the number of bands that are read from the file.
  int bands_ = 0;
  /// These say which conversions are applied to the samples, in this order.
  Photometric photometric_ = Photometric::plain;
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
