// What a TIFF says about its image.
#pragma once

#include <cstdint>
#include <opencv2/core.hpp>
#include <optional>
#include <vector>

#include "base/file.hpp"

namespace dlcache {

class TiffFile;

/// What the first bands stand for. `inverted` is grey with white at 0, and `inks` is CMYK.
enum class Tones : std::uint8_t { plain, inverted, rgb, palette, inks };

struct TiffHeader {
  /// In the file's own frame.
  cv::Size size;
  int orientation = 1;
  int bands = 1;
  /// Of one sample in the file, and its TIFF sample format.
  int bits = 8;
  int format = 1;
  /// The least of OpenCV's 8U, 16U, 16S, 32S, 32F and 64F that holds the samples.
  int depth = CV_8U;
  Tones tones = Tones::plain;
  /// The bands that are not declared as alpha, from 0.
  std::vector<int> data_bands;
  /// The last band is an alpha by which the others have been multiplied.
  bool premultiplied = false;
  std::vector<cv::Vec3b> palette;
  /// It has a colour space that only libtiff's conversion of the whole image to RGB reads.
  bool converted = false;
  bool lossy = false;
  bool georeferenced = false;
  /// GDAL's, unless no sample can have that value.
  std::optional<double> nodata;
};

/// Throws Error, without naming the file, for what dlcache cannot read or would read only part of.
TiffHeader read_tiff_header(const ByteReader& file, const TiffFile& tiff);

}  // namespace dlcache
