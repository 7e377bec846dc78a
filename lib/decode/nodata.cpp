#include "decode/nodata.hpp"

#include <cfloat>
#include <charconv>
#include <cmath>

namespace dlcache {

std::optional<double> parse_nodata(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" +"), text.size()));
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  if (text.ends_with("#QNAN") || text.ends_with("#IND")) {
    return NAN;  // From older builds of GDAL for Windows.
  }
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

std::optional<double> as_sample(double value, int depth) {
  if (depth == CV_64F || (depth == CV_32F && !std::isfinite(value))) {
    return value;
  }
  if (depth == CV_32F) {
    // The lowest float is a common choice, and is often written with a few digits, rounded up.
    constexpr double kMax = FLT_MAX;
    return std::abs(value) <= kMax * (1 + 1e-5)
               ? std::optional<double>(static_cast<float>(std::clamp(value, -kMax, kMax)))
               : std::nullopt;
  }
  cv::Mat sample(1, 1, depth, cv::Scalar(value));
  sample.convertTo(sample, CV_64F);
  return sample.at<double>(0) == value ? std::optional(value) : std::nullopt;
}

double checked_nodata(double value, int depth) {
  const std::optional<double> sample = as_sample(value, depth);
  if (!sample) {
    fail("its dtype cannot represent --nodata {}. Choose another value, or add --dtype float32",
         value);
  }
  return *sample;
}

Json nodata_to_json(std::optional<double> value) {
  if (!value) {
    return nullptr;
  }
  if (!std::isfinite(*value)) {
    return std::isnan(*value) ? "nan" : fmt::format("{}", *value);
  }
  const bool whole = std::abs(*value) < 0x1p53 && *value == std::floor(*value);
  return whole ? Json(static_cast<std::int64_t>(*value)) : Json(*value);
}

cv::Mat find_nodata(const cv::Mat& samples, double nodata) {
  if (!std::isnan(nodata)) {
    return samples == nodata;
  }
  cv::Mat numbers;
  cv::compare(samples, samples, numbers, cv::CMP_EQ);
  return ~numbers;
}

}  // namespace dlcache
