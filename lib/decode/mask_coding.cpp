#include "decode/mask_coding.hpp"

#include <vector>

namespace dlcache {
namespace {

using Planes = std::vector<cv::Mat>;

bool has_alpha(const cv::Mat& pixels) { return pixels.channels() % 2 == 0; }

/// Without the alpha.
Planes color_planes(const cv::Mat& pixels) {
  Planes planes;
  cv::split(pixels, planes);
  planes.resize(planes.size() >= 3 ? 3 : 1);
  return planes;
}

bool is_uniform(const cv::Mat& plane) {
  double least = 0;
  double most = 0;
  cv::minMaxLoc(plane, &least, &most);
  return least == most;
}

/// What a threshold is applied to: the brightest channel, but no more than the alpha. Where only
/// the alpha varies, it is the alpha.
cv::Mat levels_of(const cv::Mat& pixels) {
  const Planes planes = color_planes(pixels);
  cv::Mat levels = planes[0].clone();
  for (const cv::Mat& plane : planes) {
    cv::max(levels, plane, levels);
  }
  if (!has_alpha(pixels)) {
    return levels;
  }
  cv::Mat alpha;
  cv::extractChannel(pixels, alpha, pixels.channels() - 1);
  return is_uniform(levels) && !is_uniform(alpha) ? alpha : cv::Mat(cv::min(levels, alpha));
}

std::uint32_t color_at(const cv::Mat& pixels, int y, int x) {
  const std::uint8_t* pixel = pixels.ptr(y, x);
  return pixels.channels() >= 3 ? pack_color(pixel[0], pixel[1], pixel[2])
                                : pack_color(pixel[0], pixel[0], pixel[0]);
}

void check_8_bits(const cv::Mat& pixels) {
  if (pixels.depth() != CV_8U) {
    fail("it has more than 8 bits per channel, but a colour table applies only to 8-bit colours");
  }
}

/// Empty if `--mask-colors auto` would refuse these pixels too.
std::vector<Remedy> numbering(const cv::Mat& pixels) {
  if (pixels.depth() != CV_8U) {
    return {};
  }
  ColorTable colors;
  add_colors(pixels, colors);
  return colors.size() > kMaxAutoColors ? thresholding(pixels) : std::vector{numbering_colors()};
}

cv::Mat gray_values(const cv::Mat& pixels) {
  if (pixels.channels() == 1) {
    return pixels;
  }
  const Planes planes = color_planes(pixels);
  for (const cv::Mat& plane : planes) {
    if (cv::norm(planes[0], plane, cv::NORM_INF) > 0) {
      fail_with(numbering(pixels),
                "it is colour-coded, so it needs a colour table that maps colours to classes. Pass "
                "one with --mask-colors");
    }
  }
  return planes[0];
}

cv::Mat look_up(const cv::Mat& pixels, const ColorTable& colors, std::int64_t top) {
  check_8_bits(pixels);
  cv::Mat values(pixels.size(), CV_16U);
  auto entry = colors.begin();
  for (int y = 0; y < pixels.rows; ++y) {
    for (int x = 0; x < pixels.cols; ++x) {
      const std::uint32_t color = color_at(pixels, y, x);
      entry = entry->first == color ? entry : colors.find(color);
      if (entry == colors.end()) {
        fail_with(numbering(pixels),
                  "the colour ({}, {}, {}) at x={}, y={} is not in the colour table", color >> 16U,
                  (color >> 8U) & 0xFFU, color & 0xFFU, x, top + y);
      }
      values.at<std::uint16_t>(y, x) = entry->second;
    }
  }
  return values;
}

}  // namespace

Remedy numbering_colors() {
  return {"To make each colour in the masks a class", {{"mask_colors", "auto"}}};
}

std::vector<Remedy> thresholding(const cv::Mat& pixels) {
  constexpr int kMargin = 48;
  constexpr int kMaxTint = 64;
  constexpr double kMaxBetween = 0.15;
  if (pixels.depth() != CV_8U) {
    return {};
  }
  const Planes planes = color_planes(pixels);
  for (const cv::Mat& plane : planes) {
    if (!is_uniform(planes[0]) && cv::norm(planes[0], plane, cv::NORM_INF) > kMaxTint) {
      return {};  // Several bright colours would become one class.
    }
  }
  const cv::Mat levels = levels_of(pixels);
  const int light = cv::countNonZero(levels >= UINT8_MAX - kMargin);
  const int between = cv::countNonZero(levels > kMargin) - light;
  // Without a light pixel, dark levels would be classes, and they would all be lost.
  if ((light == 0 && cv::countNonZero(levels) > 0) || between > light ||
      between > kMaxBetween * static_cast<double>(levels.total())) {
    return {};
  }
  return {{"To store 1 where the masks are light and 0 elsewhere",
           {{"mask_threshold", "128"}, {"mask_colors", ""}}}};
}

void add_colors(const cv::Mat& pixels, ColorTable& colors) {
  check_8_bits(pixels);
  std::uint32_t last = UINT32_MAX;
  for (int y = 0; y < pixels.rows && colors.size() <= kMaxAutoColors; ++y) {
    for (int x = 0; x < pixels.cols; ++x) {
      if (const std::uint32_t color = color_at(pixels, y, x); color != last) {
        colors.try_emplace(last = color, 0);
      }
    }
  }
}

void MaskCoder::check_alpha(const cv::Mat& pixels) {
  if (first_pixel_.empty()) {
    first_pixel_ = pixels(cv::Rect(0, 0, 1, 1)).clone();
  }
  Planes planes;
  cv::split(pixels, planes);
  const cv::Scalar first = cv::mean(first_pixel_);
  for (int i = 0; i < pixels.channels(); ++i) {
    bool& varies = i + 1 == pixels.channels() ? alpha_varies_ : color_varies_;
    varies = varies || cv::countNonZero(planes[static_cast<std::size_t>(i)] != first[i]) > 0;
  }
  rows_seen_ += pixels.rows;
  if (rows_seen_ >= height_ && alpha_varies_ && !color_varies_) {
    std::vector<Remedy> remedies = thresholding(pixels);
    for (Remedy& remedy : remedies) {
      remedy.purpose = "To store 1 where the masks are opaque and 0 elsewhere";
    }
    fail_with(remedies, "only its alpha channel varies{}",
              remedies.empty() ? ". Save that channel as a greyscale image" : "");
  }
}

cv::Mat MaskCoder::values(const cv::Mat& pixels, std::int64_t top) {
  if (coding_.threshold > 0) {
    return (levels_of(pixels) >= coding_.threshold) / UINT8_MAX;
  }
  if (has_alpha(pixels)) {
    check_alpha(pixels);
  }
  if (coding_.has_colors()) {
    return look_up(pixels, *coding_.colors, top);
  }
  cv::Mat levels = gray_values(pixels);
  if (coding_.white > 1 && white_ > 0 && white_ < UINT8_MAX) {
    levels.convertTo(levels, CV_16U, static_cast<double>(coding_.white) / white_);
  }
  return levels;
}

}  // namespace dlcache
