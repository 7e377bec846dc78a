#include <unistd.h>

#include "arguments.hpp"
#include "command.hpp"
#include "compiler/remote_cache.hpp"
#include "progress.hpp"
#include "results.hpp"
#include "sources/escape.hpp"
#include "store/file_tasks.hpp"
#include "store/local_copy.hpp"

namespace dlcache::cli {
namespace {

constexpr const char* kStageFooter =
    R"(The copy gets a folder of its own in DIR, and its path is printed. Any number of processes may run
this at once: one copies what is missing, and the others wait for it.

Either may be a URL that fsspec knows, such as s3://bucket/photos.dlcache. As DIR, the URL becomes
the cache's own folder.

Examples:
  dlcache stage photos.dlcache scratch
  dlcache stage photos.dlcache scratch --prune)";

struct StageArguments {
  std::string cache;
  std::string folder;
  CopyOptions options;
  std::vector<int> sockets;
  bool quiet = false;
};

LocalCopy copy_cache(const StageArguments& arguments, const CopyOptions& options) {
  if (has_scheme(arguments.cache) && has_scheme(arguments.folder)) {
    reject("only one of CACHE and DIR can be a URL. Stage the cache to a folder first");
  }
  if (has_scheme(arguments.cache)) {
    return download_cache({arguments.cache, arguments.sockets}, arguments.folder, options);
  }
  return has_scheme(arguments.folder)
             ? upload_cache(arguments.cache, {arguments.folder, arguments.sockets}, options)
             : update_local_copy(arguments.cache, arguments.folder, options);
}

Report stage(const StageArguments& arguments) {
  Progress progress(arguments.quiet, "MB");
  CopyOptions options = arguments.options;
  options.on_wait = [&] { progress.progress("waiting for another process to copy it", 0, 0); };
  options.on_notice = [&](std::string_view text) { progress.notice(text); };
  options.on_progress = [&](std::uint64_t done, std::uint64_t total) {
    progress.progress("copying", megabytes(done), megabytes(total));
  };
  const LocalCopy copy = copy_cache(arguments, options);
  const double seconds = progress.seconds();
  const std::uint64_t bytes = copy.manifest.bytes();
  if (copy.copied_bytes > 0) {
    progress.notice(fmt::format("copied and checked {} of {}, in {}",
                                human_bytes(copy.copied_bytes), human_bytes(bytes),
                                human_duration(seconds)));
  }
  if (!copy.unused.paths.empty()) {
    progress.notice(describe_unused(copy.unused, options.prune));
  }
  Report report;
  // A script needs the path's own bytes.
  report.text =
      (::isatty(STDOUT_FILENO) != 0 ? printable(copy.path.native()) : copy.path.native()) + "\n";
  report.json = {
      {"path", as_utf8(copy.path)},
      {"id", copy.manifest.id},
      {"bytes", bytes},
      {"copied_bytes", copy.copied_bytes},
      {"unused_bytes", options.prune ? 0 : copy.unused.bytes},
      {"pruned_bytes", options.prune ? copy.unused.bytes : 0},
      {"seconds", seconds},
  };
  return report;
}

}  // namespace

Command add_stage(CLI::App& program) {
  CLI::App& app = *program.add_subcommand("stage", "Copy a cache to this node's own storage");
  app.footer(kStageFooter);
  const auto arguments = std::make_shared<StageArguments>();
  add_path(app, "CACHE", arguments->cache, "The cache's folder or URL, which is only read");
  add_path(app, "DIR", arguments->folder, "The folder that is to hold the copy, or a URL");
  add_sockets(app, arguments->sockets);
  add_count(app, "--jobs", arguments->options.jobs, kMaxJobs,
            fmt::format("Files copied at once. Default: {}", arguments->options.jobs));
  app.add_flag("--prune", arguments->options.prune, "Remove the copy's shards of earlier builds");
  app.add_flag("--overwrite", arguments->options.overwrite,
               "Replace a cache that was written over the copy");
  app.add_flag("--quiet", arguments->quiet, "Show no progress or notices");
  return {&app, [arguments] { return stage(*arguments); }};
}

}  // namespace dlcache::cli
