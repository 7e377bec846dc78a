#include "lettering.hpp"

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "base/json.hpp"
#include "sources/escape.hpp"

namespace dlcache::cli {
namespace {

constexpr int kFont = cv::FONT_HERSHEY_SIMPLEX;
constexpr double kFontScale = 0.4;
constexpr int kTextMargin = 2;
constexpr int kBaseline = 11;

int width_of(const std::string& text) {
  return cv::getTextSize(text, kFont, kFontScale, 1, nullptr).width + (2 * kTextMargin);
}

std::string fitted(const std::string& text, int width) {
  const std::string quoted = Json(as_utf8(text)).dump(-1, ' ', true);
  const std::string ascii = quoted.substr(1, quoted.size() - 2);
  // No letter is narrower than two pixels.
  for (auto kept = std::min(ascii.size(), static_cast<std::size_t>(width / 2)); kept > 0; --kept) {
    const std::size_t head = kept / 3;
    std::string shown = kept == ascii.size() ? ascii
                                             : ascii.substr(0, head) + "..." +
                                                   ascii.substr(ascii.size() - kept + head);
    if (width_of(shown) <= width) {
      return shown;
    }
  }
  return {};
}

}  // namespace

void render_text(cv::Mat& image, const std::string& text, cv::Point corner,
                 const cv::Scalar& background) {
  const std::string shown = fitted(text, image.cols);
  if (shown.empty() || image.rows < kLineHeight) {
    return;
  }
  const int width = width_of(shown);
  cv::Mat strip = image({std::clamp(corner.x, 0, image.cols - width),
                         std::clamp(corner.y, 0, image.rows - kLineHeight), width, kLineHeight});
  strip = background;
  const bool light = background.dot(cv::Scalar(0.3, 0.59, 0.11)) > 128;
  cv::putText(strip, shown, {kTextMargin, kBaseline}, kFont, kFontScale,
              cv::Scalar::all(light ? 0 : 255), 1, cv::LINE_AA);
}

}  // namespace dlcache::cli
