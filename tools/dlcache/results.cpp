#include "results.hpp"

#include "store/advice.hpp"

namespace dlcache::cli {

std::string describe_unused(const UnusedFiles& unused, bool pruned) {
  const std::string size = human_bytes(unused.bytes);
  return pruned ? "deleted the shards of earlier builds, which freed " + size
                : fmt::format(
                      "the shards of earlier builds still take {}. When no job is reading them, "
                      "add --prune to delete them",
                      size);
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
  report.text = fmt::format("{} {}: {}, {}, in {}\n", verb, quote(cache.native()),
                            counted(manifest.samples(), "sample"), human_bytes(manifest.bytes()),
                            human_duration(seconds));
  if (const std::size_t skipped = report.json["build"]["skipped"].size(); skipped > 0) {
    progress.notice(fmt::format("skipped {}. To see why, run: dlcache info {}",
                                counted(skipped, "unreadable file"), shell_word(cache.native())));
    if (manifest.metadata.contains("videos")) {
      progress.notice(
          fmt::format("a sequence is split wherever a frame was skipped. After each gap, the field "
                      "`video` increases by {}",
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
