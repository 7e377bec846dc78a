// The mean, spread and range of each band of a dataset's images.
#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <vector>

#include "dlcache/dataset.hpp"

namespace dlcache::cli {

struct BandStatistics {
  /// This counts the values that were measured, which excludes NaN and nodata.
  std::int64_t count = 0;
  double mean = 0;
  /// This is the sum of the squared differences from the mean.
  double squares = 0;
  double least = std::numeric_limits<double>::infinity();
  double most = -std::numeric_limits<double>::infinity();

  void add(const BandStatistics& other);
};

/// Reads every pixel of `field` by regions, and leaves out values that are NaN or `nodata`. The
/// result is the same for any number of jobs. `progress` is told how many samples are done.
std::vector<BandStatistics> measure_bands(const Dataset& data, const Field& field,
                                          std::optional<double> nodata, int jobs,
                                          const std::function<void(std::int64_t)>& progress);

/// Returns the values as ToDtype with `scale` would scale them.
std::vector<double> scaled(std::vector<double> values, DType dtype);

}  // namespace dlcache::cli
