// Lays captioned tiles out as a contact sheet, and writes it as a PNG. Images are 8-bit RGB.
#pragma once

#include <opencv2/core.hpp>
#include <span>
#include <string>

#include "base/file.hpp"

namespace dlcache::cli {

struct Tile {
  cv::Mat pixels;
  std::string caption;
};

struct Sheet {
  cv::Mat pixels;
  /// This holds the rectangle of each tile in `pixels`.
  std::vector<cv::Rect> places;
};

/// Returns a copy that is scaled so that its long side is `side`. Enlarged pixels stay sharp.
cv::Mat fit_tile(const cv::Mat& image, int side);

/// Arranges the tiles row by row in a grid that is about square. There must be at least one.
Sheet lay_out(std::span<const Tile> tiles);

/// Replaces `path` with the whole file, or throws and leaves it as it was.
void write_png(const Path& path, const cv::Mat& pixels);

}  // namespace dlcache::cli
