#include "store/verify.hpp"

#include <fmt/ranges.h>

#include "arguments.hpp"
#include "base/machine.hpp"
#include "command.hpp"
#include "compiler/staleness.hpp"
#include "progress.hpp"
#include "sources/escape.hpp"
#include "store/advice.hpp"
#include "store/damage.hpp"

namespace dlcache::cli {
namespace {

constexpr const char* kVerifyDescription =
    "Check every byte of a cache against its checksums.\n\n"
    "If files are damaged, the command names them and the affected samples, and exits with status "
    "1. It also marks those files, so that the next build replaces them. Marking needs write "
    "access to the cache.";

constexpr const char* kVerifyFooter = R"(Examples:
  dlcache verify photos.dlcache
  dlcache verify photos.dlcache --source
  dlcache verify photos.dlcache --source --json)";

constexpr std::int64_t kMaxShown = 20;

struct VerifyArguments {
  std::string cache;
  int jobs = usable_cores();
  bool quiet = false;
  /// Empty for the one that the cache records.
  std::optional<std::string> source;
};

void describe_damage(Report& report, const DamagedFile& file) {
  Json samples = Json::array();
  report.text += file.message + "\n";
  for (const DamagedSample& sample : file.samples) {
    if (std::cmp_less(samples.size(), kMaxShown)) {
      report.text += fmt::format("  sample {}{}\n", sample.index,
                                 sample.key.empty() ? "" : " " + quote(sample.key));
    }
    const Json key = sample.key.empty() ? Json() : Json(as_utf8(sample.key));
    samples.push_back({{"index", sample.index}, {"key", key}});
  }
  if (file.count > kMaxShown) {
    report.text += fmt::format("  and {} more\n", file.count - kMaxShown);
  }
  report.json["damaged"].push_back({
      {"path", as_utf8(file.path)},
      {"reason", file.message},
      {"count", file.count},
      {"samples", samples},
  });
}

void describe_staleness(Report& report, const Staleness& found) {
  Json& json = report.json["source"] = {
      {"path", as_utf8(found.source)},
      {"stale", found.stale()},
      {"settings", found.settings},
      {"samples", Json::array()},
  };
  std::vector<std::string> summary;
  for (std::size_t i = 0; i < found.counts.size(); ++i) {
    const char* name = Names<Drift>::kAll.at(i);
    json[name] = found.counts.at(i);
    if (found.counts.at(i) > 0) {
      summary.push_back(fmt::format("{} {}", found.counts.at(i), name));
    }
  }
  for (const std::string& name : found.settings) {
    summary.push_back("different " + name);
  }
  for (const StaleSample& sample : found.samples) {
    Json entry = {{"key", as_utf8(sample.key)}, {"state", name_of(sample.drift)}};
    std::string detail;
    if (sample.drift == Drift::changed) {
      entry["fields"] = sample.fields;
      detail = fmt::format(": {}", fmt::join(sample.fields, ", "));
    } else if (sample.drift == Drift::unreadable) {
      entry["reason"] = sample.problem;
      detail = ": " + sample.problem;
    }
    if (std::cmp_less(json["samples"].size(), kMaxShown)) {
      report.text += fmt::format("  {} {}{}\n", name_of(sample.drift), quote(sample.key), detail);
    }
    json["samples"].push_back(std::move(entry));
  }
  const std::string source = quote(found.source.native());
  report.text += found.stale()
                     ? fmt::format("the cache is out of date with {}: {}. To update it, run: {}\n",
                                   source, fmt::join(summary, ", "), found.command)
                     : fmt::format("the cache is up to date with {}\n", source);
}

/// Leaves word for the next build, which would otherwise take the files for sound.
void mark_for_repair(Report& report, const Cache& cache, const std::vector<DamagedFile>& damaged) {
  bool marked = true;
  for (const DamagedFile& file : damaged) {
    std::error_code error;
    marked &= !std::filesystem::exists(file.path, error) || mark_damaged(file.path);
  }
  if (!marked) {
    report.text +=
        "The cache is read-only here, so the damaged files could not be marked for repair. First "
        "run `dlcache verify` where the cache is writable\n";
  }
  report.text += repair_advice(cache.path(), cache.manifest()) + "\n";
}

Report verify(const VerifyArguments& arguments) {
  const auto cache =
      std::make_shared<const Cache>(arguments.cache, read_manifest_text(arguments.cache), true);
  const std::uint64_t bytes = cache->manifest().bytes();
  std::optional<Progress> progress(std::in_place, arguments.quiet, "MB");
  const auto damaged = verify_cache(cache, arguments.jobs, [&](std::uint64_t done) {
    progress->progress("verifying", megabytes(done), megabytes(bytes));
  });
  const std::int64_t samples = cache->manifest().samples();
  Report report;
  report.json = {
      {"ok", damaged.empty()},
      {"samples", samples},
      {"bytes", bytes},
      {"damaged", Json::array()},
  };
  for (const DamagedFile& file : damaged) {
    describe_damage(report, file);
  }
  report.text += damaged.empty() ? fmt::format("{} is intact: {}, {}\n", quote(arguments.cache),
                                               counted(samples, "sample"), human_bytes(bytes))
                                 : fmt::format("{} has {}\n", quote(arguments.cache),
                                               counted(damaged.size(), "damaged file"));
  if (!damaged.empty()) {
    mark_for_repair(report, *cache, damaged);
  } else if (const auto& source = arguments.source) {
    const Staleness found =
        find_staleness(*cache, source->empty() ? std::nullopt : std::optional<Path>(*source),
                       arguments.jobs, progress.emplace(arguments.quiet, "images"));
    describe_staleness(report, found);
    report.json["ok"] = !found.stale();
  }
  report.status = report.json["ok"] == true ? 0 : kDataProblem;
  return report;
}

}  // namespace

Command add_verify(CLI::App& program) {
  CLI::App& app = *program.add_subcommand("verify", kVerifyDescription);
  app.footer(kVerifyFooter);
  const auto arguments = std::make_shared<VerifyArguments>();
  add_path(app, "CACHE", arguments->cache, "The cache's folder.");
  add_count(
      app, "--jobs", arguments->jobs, kMaxJobs,
      "The number of files to check at the same time. The default is the number of usable cores.");
  const auto* source =
      app.add_flag("--source")
          ->description(
              "Also check whether the cache is up to date. This reads every file of the source "
              "dataset, lists the samples that were added, removed or changed, and exits with "
              "status 1 if anything differs. If the dataset has moved, pass its new location as "
              "`--source=PATH`, with the equals sign. A damaged cache is not compared.");
  app.add_flag("--quiet", arguments->quiet, "Do not print progress.");
  const auto run = [arguments, source] {
    if (source->count() > 0) {
      // CLI11 gives a flag without a value this one.
      const std::string& path = source->results().back();
      arguments->source = path == "true" ? "" : path;
    }
    return verify(*arguments);
  };
  return {&app, run};
}

}  // namespace dlcache::cli
