// The value that marks a raster's missing samples. It may be NaN.
#pragma once

#include <opencv2/core.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "base/json.hpp"

namespace dlcache {

/// Parses a number, "nan" or "inf", as GDAL writes them. Returns nothing for any other text.
std::optional<double> parse_nodata(std::string_view text);

/// Returns the value as a sample of this OpenCV depth holds it, or nothing if none can.
std::optional<double> as_sample(double value, int depth);

/// Does the same for the value that the user gave, but throws Error if no sample can hold it.
double checked_nodata(double value, int depth);

/// Returns a number, "nan", "inf" or "-inf", or null if there is no value.
Json nodata_to_json(std::optional<double> value);

/// Returns a mask that is nonzero where `samples`, which must have one channel, equal `nodata`.
cv::Mat find_nodata(const cv::Mat& samples, double nodata);

}  // namespace dlcache
