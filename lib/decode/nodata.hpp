// The value that marks a raster's missing samples. It may be NaN.
#pragma once

#include <opencv2/core.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "base/json.hpp"

namespace dlcache {

/// A number, "nan" or "inf", as GDAL writes them.
std::optional<double> parse_nodata(std::string_view text);

/// The value as a sample of this OpenCV depth has it, if one can.
std::optional<double> as_sample(double value, int depth);

/// For the value that the user asked for. Throws Error if no sample can have it.
double checked_nodata(double value, int depth);

/// A number, or "nan", "inf" or "-inf". Null for none.
Json nodata_to_json(std::optional<double> value);

/// Not 0 where `samples`, which have one channel, are `nodata`.
cv::Mat find_nodata(const cv::Mat& samples, double nodata);

}  // namespace dlcache
