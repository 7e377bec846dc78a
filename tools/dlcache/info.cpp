#include "arguments.hpp"
#include "base/arrays.hpp"
#include "command.hpp"
#include "info_stats.hpp"
#include "sources/annotations.hpp"
#include "sources/escape.hpp"
#include "store/advice.hpp"
#include "store/cache.hpp"
#include "store/cache_transaction.hpp"
#include "store/parts.hpp"
#include "store/schema.hpp"

namespace dlcache::cli {
namespace {

constexpr const char* kInfoDescription =
    "Show what a cache contains.\n\n"
    "The report lists the samples, splits, classes, label counts, fields and size. For a compiled "
    "dataset it also shows the source, the build options, the labels that were clipped or dropped, "
    "and the files that were skipped.";

constexpr const char* kInfoFooter = R"(Examples:
  dlcache info photos.dlcache
  dlcache info photos.dlcache --stats
  dlcache info photos.dlcache --json)";

/// Appends a line, with its heading in a column of its own.
void add_line(Report& report, std::string_view heading, std::string_view text) {
  report.text += fmt::format("{:<10}{}\n", heading, text);
}

/// Such as `"cat" 12, "dog" 3`, a few to a line.
void add_counts(Report& report, std::string_view heading, const std::vector<std::string>& counts) {
  constexpr std::size_t kWidth = 88;
  constexpr std::size_t kMaxShown = 100;
  std::string line;
  for (const std::string& count : std::span(counts).first(std::min(counts.size(), kMaxShown))) {
    if (!line.empty() && line.size() + count.size() + 2 > kWidth) {
      add_line(report, std::exchange(heading, ""), std::exchange(line, "") + ",");
    }
    line += (line.empty() ? "" : ", ") + count;
  }
  if (!counts.empty()) {
    add_line(report, heading, line + (counts.size() > kMaxShown ? ", ... (--json lists all)" : ""));
  }
}

void describe_counts(Report& report, const Manifest& manifest) {
  const Json counts = manifest.build.value("counts", Json::object());
  if (counts.contains("instances")) {
    add_line(report, "instances",
             fmt::format("{}; {} none", counts.value("instances", std::int64_t{0}),
                         counted(counts.value("backgrounds", std::int64_t{0}), "image has",
                                 "images have")));
  }
  std::vector<std::string> texts;
  const auto by_class = counts.value("classes", std::vector<std::int64_t>());
  for (std::size_t i = 0; i < std::min(by_class.size(), manifest.classes.size()); ++i) {
    texts.push_back(fmt::format("{} {}", quote(manifest.classes[i]), by_class[i]));
  }
  add_counts(report, "by class", texts);
  texts.clear();
  for (const auto& [value, masks] : counts.value("mask_values", std::map<int, std::int64_t>())) {
    texts.push_back(fmt::format("value {} in {}", value, counted(masks, "mask")));
  }
  add_counts(report, "masks", texts);
}

/// Returns words such as "clipped 2 boxes to the image" for a name in the manifest's `changes`.
std::string describe_change(const std::string& name, std::int64_t count) {
  const std::string boxes = counted(count, "box", "boxes");
  const std::map<std::string_view, std::string> words = {
      {name_of(Change::boxes_clipped), fmt::format("clipped {} to the image", boxes)},
      {name_of(Change::empty_boxes_left_out), fmt::format("dropped {} with no area", boxes)},
      {name_of(Change::repeated_rows_left_out), "dropped " + counted(count, "duplicate label row")},
      {name_of(Change::outside_keypoints_left_out),
       fmt::format("dropped {} outside the image", counted(count, "keypoint"))},
      {name_of(Change::short_polygons_left_out),
       fmt::format("dropped {} with fewer than 3 points", counted(count, "polygon"))},
  };
  const auto known = words.find(name);  // A later release may record other changes.
  return known != words.end() ? known->second : fmt::format("{}: {}", printable(name), count);
}

void describe_build(Report& report, const Json& build) {
  if (build.empty()) {
    return;
  }
  add_line(report, "source", quote(build.value("source", "")));
  Json options = build.value("options", Json::object());
  for (auto option = options.begin(); option != options.end();) {
    option = option->is_null() ? options.erase(option) : std::next(option);
  }
  add_line(report, "options", printable(dump_json(options)));
  std::string_view heading = "changed";
  for (const std::string& change : describe_changes(build)) {
    add_line(report, std::exchange(heading, ""), change);
  }
  heading = "notices";
  for (const std::string& notice : build.value("notices", std::vector<std::string>())) {
    add_line(report, std::exchange(heading, ""), printable(notice));
  }
  heading = "skipped";
  for (const Json& file : build.value("skipped", Json::array())) {
    add_line(report, std::exchange(heading, ""),
             quote(file.value("key", "")) + ": " + printable(file.value("reason", "")));
  }
}

}  // namespace

std::vector<std::string> describe_changes(const Json& build) {
  std::vector<std::string> lines;
  const Json changes = build.value("changes", Json::object());
  for (const auto& change : changes.items()) {
    lines.push_back(
        fmt::format("{}, first in {}",
                    describe_change(change.key(), change.value().value("count", std::int64_t{0})),
                    quote(change.value().value("first", ""))));
  }
  return lines;
}

Report describe_cache(const Path& cache, const Manifest& manifest) {
  const std::uint64_t unused = find_unused_files(cache, manifest).bytes;
  Report report;
  report.json = {
      {"path", as_utf8(cache)},           {"id", manifest.id},
      {"format_version", kFormatVersion}, {"samples", manifest.samples()},
      {"splits", Json::object()},         {"classes", manifest.classes},
      {"bytes", manifest.bytes()},        {"shards", manifest.shards.size()},
      {"unused_bytes", unused},           {"metadata", manifest.metadata},
      {"build", manifest.build},
  };
  add_line(report, "cache",
           fmt::format("{}, format {}, id {}", quote(cache.native()), kFormatVersion, manifest.id));
  add_line(report, "samples", std::to_string(manifest.samples()));
  std::string_view heading = "splits";
  for (const auto& [name, split] : manifest.splits) {
    report.json["splits"][name] = split.samples;
    add_line(report, std::exchange(heading, ""), fmt::format("{}: {}", quote(name), split.samples));
  }
  if (!manifest.classes.empty()) {
    add_line(report, "classes",
             fmt::format("{}: {}", manifest.classes.size(), quote_all(manifest.classes)));
  }
  describe_counts(report, manifest);
  heading = "fields";
  for (const Field& field : manifest.fields) {
    report.json["fields"].push_back(field_to_json(field));
    add_line(report, std::exchange(heading, ""),
             fmt::format("{}: {}, {} {}, {}{}", quote(field.name), name_of(field.kind),
                         name_of(field.dtype), describe_shape(field.shape),
                         name_of(field.codec.value_or(Codec::raw)),
                         field.quality ? fmt::format(" at quality {}", *field.quality) : ""));
  }
  add_line(report, "size",
           fmt::format("{} in {}", human_bytes(manifest.bytes()),
                       counted(manifest.shards.size(), "shard")));
  if (unused > 0) {
    add_line(report, "unused",
             fmt::format("{} from earlier builds. {}", human_bytes(unused),
                         prune_advice(cache, manifest)));
  }
  const std::vector<BuildPart> parts = pending_parts(cache);
  report.json["pending_parts"] = Json::array();
  for (const BuildPart& part : parts) {
    report.json["pending_parts"].push_back(part.name());
  }
  if (!parts.empty()) {
    add_line(report, "parts", name_parts(parts) + ", waiting for `dlcache merge`");
  }
  if (!manifest.metadata.empty()) {
    add_line(report, "metadata", printable(dump_json(manifest.metadata)));
  }
  describe_build(report, manifest.build);
  return report;
}

Command add_info(CLI::App& program) {
  CLI::App& app = *program.add_subcommand("info", kInfoDescription);
  app.footer(kInfoFooter);
  const auto path = std::make_shared<std::string>();
  add_path(app, "CACHE", *path, "The cache's folder.");
  const auto options = std::make_shared<StatsOptions>();
  CLI::Option* stats = app.add_flag("--stats")->description(
      "Also read every image of one split, and print the mean, standard deviation, minimum and "
      "maximum of each band (channel). NaN and nodata values are ignored. The report ends with the "
      "`T.Normalize(...)` call that standardises the images after `T.ToDtype(..., scale=True)`.");
  app.add_option("--split", options->split,
                 "The split to compute statistics for. The default is `train`.")
      ->type_name("NAME")
      ->needs(stats);
  add_count(app, "--jobs", options->jobs, kMaxJobs,
            "The number of threads that compute statistics. The result is the same for any number. "
            "The default is the number of usable cores.")
      ->needs(stats);
  app.add_flag("--quiet", options->quiet, "Do not print progress.");
  // The Python package shows the text and returns the JSON, which it gets from one run.
  const CLI::Option* with_text = app.add_flag("--with-text")->group("");
  const auto run = [path, options, stats, with_text] {
    const Cache cache(*path, read_manifest_text(*path), false);
    cache.check_files();
    Report report = describe_cache(*path, cache.manifest());
    if (stats->count() > 0) {
      describe_bands(report, *path, cache.manifest(), *options);
    }
    if (with_text->count() > 0) {
      report.json["text"] = report.text;
    }
    return report;
  };
  return {&app, run};
}

}  // namespace dlcache::cli
