#include "store/verify.hpp"

#include "arguments.hpp"
#include "base/machine.hpp"
#include "command.hpp"
#include "progress.hpp"
#include "sources/escape.hpp"

namespace dlcache::cli {
namespace {

constexpr const char* kFooter = R"(Examples:
  dlcache verify photos.dlcache
  dlcache verify photos.dlcache --json)";

struct Arguments {
  std::string cache;
  int jobs = usable_cores();
  bool quiet = false;
};

void describe_damage(Report& report, const DamagedFile& file) {
  constexpr std::int64_t kMostShown = 20;
  Json samples = Json::array();
  report.text += file.message + "\n";
  for (const DamagedSample& sample : file.samples) {
    if (std::cmp_less(samples.size(), kMostShown)) {
      report.text += fmt::format("  sample {}{}\n", sample.index,
                                 sample.key.empty() ? "" : " " + quote(sample.key));
    }
    const Json key = sample.key.empty() ? Json() : Json(as_utf8(sample.key));
    samples.push_back({{"index", sample.index}, {"key", key}});
  }
  if (file.count > kMostShown) {
    report.text += fmt::format("  and {} more\n", file.count - kMostShown);
  }
  report.json["damaged"].push_back({
      {"file", as_utf8(file.path)},
      {"error", file.message},
      {"count", file.count},
      {"samples", samples},
  });
}

Report verify(const Arguments& arguments) {
  const auto cache =
      std::make_shared<const Cache>(arguments.cache, read_manifest_text(arguments.cache), true);
  const std::uint64_t bytes = cache_bytes(cache->manifest());
  Progress progress(arguments.quiet, "MB");
  const auto damaged = verify_cache(cache, arguments.jobs, [&](std::uint64_t done) {
    progress.progress("verifying", megabytes(done), megabytes(bytes));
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
  report.status = damaged.empty() ? 0 : kDataProblem;
  report.text += damaged.empty() ? fmt::format("{} is sound: {} samples, {}\n",
                                               quote(arguments.cache), samples, human_bytes(bytes))
                                 : fmt::format("{} has {} damaged file(s)\n",
                                               quote(arguments.cache), damaged.size());
  return report;
}

}  // namespace

Command add_verify(CLI::App& program) {
  CLI::App& app =
      *program.add_subcommand("verify", "Check every byte of a cache against its checksums");
  app.footer(kFooter);
  const auto arguments = std::make_shared<Arguments>();
  add_path(app, "CACHE", arguments->cache, "The cache's folder");
  add_count(app, "--jobs", arguments->jobs, kMostJobs,
            "Files checked at once. Default: the usable cores");
  app.add_flag("--quiet", arguments->quiet, "Show no progress");
  return {&app, [arguments] { return verify(*arguments); }};
}

}  // namespace dlcache::cli
