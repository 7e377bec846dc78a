#include "info_stats.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "band_statistics.hpp"
#include "decode/nodata.hpp"
#include "progress.hpp"
#include "sources/escape.hpp"

namespace dlcache::cli {
namespace {

constexpr double kNoValue = std::numeric_limits<double>::quiet_NaN();

/// NaN is left out in any case.
std::optional<double> read_nodata(const Path& cache, const Json& metadata) {
  const Json nodata = metadata.value("nodata", Json());
  if (nodata.is_number()) {
    return nodata.get<double>();
  }
  if (nodata == "inf" || nodata == "-inf") {
    return parse_nodata(nodata.get<std::string>());
  }
  if (!nodata.is_null() && nodata != "nan") {
    fail(R"(the metadata of {} has the nodata value {}, but --stats needs a number or "nan")",
         quote(cache.native()), printable(dump_json(nodata)));
  }
  return std::nullopt;
}

/// One value for each band. A band without values has NaN, which JSON shows as null.
struct Columns {
  explicit Columns(const std::vector<BandStatistics>& bands) {
    for (const BandStatistics& band : bands) {
      const bool any = band.count > 0;
      count.push_back(band.count);
      mean.push_back(any ? band.mean : kNoValue);
      deviation.push_back(any ? std::sqrt(band.squares / static_cast<double>(band.count))
                              : kNoValue);
      least.push_back(any ? band.least : kNoValue);
      most.push_back(any ? band.most : kNoValue);
    }
  }

  std::vector<std::int64_t> count;
  std::vector<double> mean;
  std::vector<double> deviation;
  std::vector<double> least;
  std::vector<double> most;
};

void describe_field(Report& report, const Field& field, const Columns& bands) {
  Json& json = report.json["stats"]["fields"][field.name];
  json = {{"count", bands.count}, {"mean", bands.mean}, {"std", bands.deviation},
          {"min", bands.least},   {"max", bands.most},  {"normalize", nullptr}};
  report.text += fmt::format("\n{}\n{:>6}{:>15}{:>15}{:>15}{:>15}{:>17}\n", quote(field.name),
                             "band", "mean", "std", "min", "max", "values");
  for (std::size_t i = 0; i < bands.count.size(); ++i) {
    report.text +=
        fmt::format("{:>6}{:>15.7g}{:>15.7g}{:>15.7g}{:>15.7g}{:>17}\n", i + 1, bands.mean[i],
                    bands.deviation[i], bands.least[i], bands.most[i], bands.count[i]);
  }
  const auto odd = std::ranges::find_if(bands.deviation, [](double value) { return !(value > 0); });
  if (odd != bands.deviation.end()) {
    report.text += fmt::format("T.Normalize cannot use these statistics, because band {} {}\n",
                               odd - bands.deviation.begin() + 1,
                               *odd == 0 ? "is constant" : "is empty or has infinite values");
    return;
  }
  const std::vector<double> mean = scaled(bands.mean, field.dtype);
  const std::vector<double> deviation = scaled(bands.deviation, field.dtype);
  json["normalize"] = {{"mean", mean}, {"std", deviation}};
  report.text += fmt::format(
      "To standardise the images after T.ToDtype(..., scale=True), use:\n  "
      "T.Normalize(mean=[{:.7g}], std=[{:.7g}])\n",
      fmt::join(mean, ", "), fmt::join(deviation, ", "));
}

}  // namespace

void describe_bands(Report& report, const Path& cache, const Manifest& manifest,
                    const StatsOptions& options) {
  if (std::ranges::count(manifest.fields, Kind::image, &Field::kind) == 0) {
    reject("--stats measures images, but {} has no image field", quote(cache.native()));
  }
  if (!manifest.splits.contains(options.split)) {
    reject("{} has no split {}. Pass one of its splits to --split: {}", quote(cache.native()),
           quote(options.split), quote_all(std::views::keys(manifest.splits)));
  }
  const std::optional<double> nodata = read_nodata(cache, manifest.metadata);
  const Dataset data(cache, {.split = options.split, .cache = CacheMode::disk});
  report.json["stats"] = {{"split", options.split}, {"samples", data.size()}};
  report.text += fmt::format("stats     over the {} of {}{}\n", counted(data.size(), "sample"),
                             quote(options.split),
                             nodata ? fmt::format(", ignoring the nodata value {}", *nodata) : "");
  Progress progress(options.quiet, "images");
  for (const Field& field : data.fields()) {
    if (field.kind == Kind::image) {
      const std::string stage = "measuring " + quote(field.name);
      const auto show = [&](std::int64_t done) { progress.progress(stage, done, data.size()); };
      describe_field(report, field,
                     Columns(measure_bands(data, field, nodata, options.jobs, show)));
    }
  }
}

}  // namespace dlcache::cli
