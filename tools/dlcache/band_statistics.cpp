#include "band_statistics.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>

#include "base/pixel_types.hpp"
#include "kernels/pixels.hpp"
#include "store/file_tasks.hpp"

namespace dlcache::cli {
namespace {

constexpr std::int64_t kRegionBytes = std::int64_t{16} << 20U;
/// Regions seldom end where tiles do. Taller ones decode fewer tiles twice.
constexpr std::int64_t kMinRegionRows = 512;
/// Results that wait to be added in order, counted in bands.
constexpr std::size_t kMaxWaiting = 16384;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

using Bands = std::vector<BandStatistics>;

struct Region {
  std::int64_t sample = 0;
  std::array<Slice, 2> slices;
  bool is_last = false;
};

/// Two passes, so that a large mean costs no precision. Each band has several lanes, which lets the
/// loops vectorise. `nodata` is NaN if there is none.
template <typename T>
Bands measure(std::span<const T> values, std::size_t bands, float nodata) {
  constexpr std::size_t kLanes = 128;
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const std::size_t lanes = bands * std::max<std::size_t>(kLanes / bands, 1);
  std::vector<std::int32_t> counts(lanes);
  std::vector<double> means(lanes);
  std::vector<double> squares(lanes);
  std::vector<float> least(lanes, kInfinity);
  std::vector<float> most(lanes, -kInfinity);
  std::vector<float> run(lanes);
  const auto for_each_value = [&](const auto& visit) {
    for (std::size_t start = 0; start < values.size(); start += lanes) {
      const std::size_t count = std::min(lanes, values.size() - start);
      for (std::size_t lane = 0; lane < count; ++lane) {
        const auto value = static_cast<float>(values[start + lane]);  // Exact for every dtype.
        run[lane] = value == nodata ? kNan : value;
      }
      for (std::size_t lane = 0; lane < count; ++lane) {
        visit(lane, run[lane]);
      }
    }
  };
  for_each_value([&](std::size_t lane, float value) {
    const double wide = value;
    counts[lane] += std::isnan(value) ? 0 : 1;
    means[lane] += std::isnan(wide) ? 0.0 : wide;
    // Of a number and then NaN, these give the number.
    least[lane] = std::min(least[lane], value);
    most[lane] = std::max(most[lane], value);
  });
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    means[lane] /= std::max(counts[lane], 1);
  }
  for_each_value([&](std::size_t lane, double value) {
    const double difference = value - means[lane];
    squares[lane] += std::isnan(value) ? 0.0 : difference * difference;
  });
  Bands result(bands);
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    result[lane % bands].add({counts[lane], means[lane], squares[lane], least[lane], most[lane]});
  }
  return result;
}

Bands measure(const Array& pixels, std::optional<double> nodata) {
  Bands result;
  with_pixel_type(pixels.dtype, [&]<typename T>(T /*type*/) {
    // A float's nodata is often written with fewer digits than name it exactly as a double.
    const bool applies = nodata && (!std::is_integral_v<T> || *nodata == std::floor(*nodata));
    result = measure<T>(pixels.values<T>(), static_cast<std::size_t>(pixels.shape[2]),
                        applies ? static_cast<float>(*nodata) : kNan);
  });
  return result;
}

template <typename Visit>
void for_each_region(const Dataset& data, const Field& field, const Visit& visit) {
  const std::int64_t pixels =
      kRegionBytes / (field.shape[2] * static_cast<std::int64_t>(size_of(field.dtype)));
  const auto side = static_cast<std::int64_t>(std::sqrt(static_cast<double>(pixels)));
  for (std::int64_t sample = 0; sample < data.size(); ++sample) {
    const Shape shape = data.shape(sample, field.name);
    const std::int64_t width =
        std::min(shape[1], pixels / std::min({shape[0], side, kMinRegionRows}));
    const std::int64_t height = pixels / width;
    for (std::int64_t y = 0; y < shape[0]; y += height) {
      for (std::int64_t x = 0; x < shape[1]; x += width) {
        const Slice rows = {y, std::min(y + height, shape[0])};
        const Slice columns = {x, std::min(x + width, shape[1])};
        visit(Region{sample, {rows, columns}, rows.stop == shape[0] && columns.stop == shape[1]});
      }
    }
  }
}

}  // namespace

void BandStatistics::add(const BandStatistics& other) {
  if (other.count == 0) {
    return;
  }
  // Chan's rule for joining two groups.
  const double share = static_cast<double>(other.count) / static_cast<double>(count + other.count);
  const double shift = other.mean - mean;
  squares += other.squares + (shift * shift * static_cast<double>(count) * share);
  mean += shift * share;
  count += other.count;
  least = std::min(least, other.least);
  most = std::max(most, other.most);
}

std::vector<BandStatistics> measure_bands(const Dataset& data, const Field& field,
                                          std::optional<double> nodata, int jobs,
                                          const std::function<void(std::int64_t)>& progress) {
  Bands totals(static_cast<std::size_t>(field.shape[2]));
  std::atomic<std::int64_t> done = 0;
  std::vector<Region> regions;
  const auto measure_regions = [&] {
    std::vector<Bands> results(regions.size());
    const auto task = [&](std::size_t number, const StopPoint& /*stop*/) {
      const Region& region = regions[number];
      results[number] = measure(data.read(region.sample, field.name, region.slices), nodata);
      done += region.is_last ? 1 : 0;
    };
    run_file_tasks(regions.size(), jobs, task, [&] { progress(done); });
    for (const Bands& result : results) {
      for (std::size_t band = 0; band < totals.size(); ++band) {
        totals[band].add(result[band]);
      }
    }
    regions.clear();
  };
  const std::size_t most = std::max(kMaxWaiting / totals.size(), static_cast<std::size_t>(jobs));
  for_each_region(data, field, [&](const Region& region) {
    if (regions.size() == most) {
      measure_regions();
    }
    regions.push_back(region);
  });
  measure_regions();
  return totals;
}

std::vector<double> scaled(std::vector<double> values, DType dtype) {
  for (double& value : values) {
    value /= full_scale(dtype);
  }
  return values;
}

}  // namespace dlcache::cli
