// Writes a line of text on an image. The font has only ASCII, so the rest is shown as \u escapes.
#pragma once

#include <opencv2/core.hpp>
#include <string>

namespace dlcache::cli {

inline constexpr int kLineHeight = 15;

/// Writes on a strip of `background` at `corner`, moved as far as needed to lie inside the image.
/// Text that is too wide is shortened in the middle.
void render_text(cv::Mat& image, const std::string& text, cv::Point corner,
                 const cv::Scalar& background);

}  // namespace dlcache::cli
