#include "results.hpp"

namespace dlcache::cli {

std::string describe_unused(const UnusedFiles& unused, bool pruned) {
  return fmt::format("earlier builds' shards {} {}{}", pruned ? "were pruned, freeing" : "take",
                     human_bytes(unused.bytes),
                     pruned ? "" : "; --prune removes them, once nothing reads them");
}

Report describe_result(std::string_view verb, const Path& cache, const BuildResult& result,
                       bool pruned, Progress& progress) {
  const Manifest& manifest = result.manifest;
  const UnusedFiles& unused = result.unused;
  const double seconds = progress.seconds();
  Report report = describe_cache(cache, manifest);
  report.json["seconds"] = seconds;
  report.json["changed_options"] = result.changed_options;
  report.json["pruned_bytes"] = pruned ? unused.bytes : 0;
  report.text =
      fmt::format("{} {}: {} samples, {}, in {}\n", verb, quote(cache.native()), manifest.samples(),
                  human_bytes(manifest.bytes()), human_duration(seconds));
  if (const std::size_t skipped = report.json["build"]["skipped"].size(); skipped > 0) {
    progress.notice(
        fmt::format("left out {} unreadable file(s); `dlcache info` lists them", skipped));
    if (manifest.metadata.contains("videos")) {
      progress.notice(fmt::format(
          "a sequence is cut where a frame is left out: `video` rises by {} after each gap",
          manifest.metadata["videos"].size()));
    }
  }
  for (const std::string& change : describe_changes(manifest.build)) {
    progress.notice(change);
  }
  if (!unused.paths.empty()) {
    progress.notice(describe_unused(unused, pruned));
  }
  return report;
}

}  // namespace dlcache::cli
