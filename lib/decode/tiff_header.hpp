// What a TIFF's tags say about its image.
#pragma once

#include <cstdint>
#include <opencv2/core.hpp>
#include <optional>
#include <vector>

#include "base/file.hpp"

namespace dlcache {

class TiffFile;

/// What the first bands stand for. `inverted` is grey with white at 0, and `inks` is CMYK.
enum class Photometric : std::uint8_t { plain, inverted, rgb, palette, inks };

struct TiffHeader {
  /// This is the size before the orientation is applied.
  cv::Size size;
  int orientation = 1;
  int bands = 1;
  /// These two are the size of one sample in the file, and its TIFF sample format.
  int bits = 8;
  int format = 1;
  /// This is the smallest of OpenCV's 8U, 16U, 16S, 32S, 32F and 64F that holds the samples.
  int depth = CV_8U;
  Photometric photometric = Photometric::plain;
  /// These are the bands that are not declared as alpha, numbered from 0.
  std::vector<int> data_bands;
  /// Whether the last band is an alpha by which the others have been multiplied.
  bool premultiplied = false;
  std::vector<cv::Vec3b> palette;
  /// Whether the colour space can be read only through libtiff's conversion of the whole to RGB.
  bool converted = false;
  bool lossy = false;
  bool georeferenced = false;
  /// This is GDAL's nodata value. It is unset if there is none, or if no sample can hold it.
  std::optional<double> nodata;
};

/// Throws Error, without naming the file, if dlcache cannot read it or would read only part of it.
TiffHeader read_tiff_header(const ByteReader& file, const TiffFile& tiff);

}  // namespace dlcache
