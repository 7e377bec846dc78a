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

constexpr const char* kStageDescription =
    "Copy a cache to a node's local disk, or to or from object storage.\n\n"
    "The copy is placed in its own folder inside DIR, and the command prints that folder's path. "
    "Only missing files are copied, and every copied byte is checked against the cache's "
    "checksums. Any number of processes can run the command at the same time. One of them copies, "
    "and the others wait for it.\n\n"
    "Either CACHE or DIR can be a URL that fsspec supports, such as `s3://bucket/photos.dlcache`.";

constexpr const char* kStageFooter = R"(Examples:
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
    reject("only one of CACHE and DIR can be a URL. Stage the cache to a local folder first");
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
  options.on_wait = [&] {
    progress.progress("waiting for another process to copy the cache", 0, 0);
  };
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
  CLI::App& app = *program.add_subcommand("stage", kStageDescription);
  app.footer(kStageFooter);
  const auto arguments = std::make_shared<StageArguments>();
  add_path(app, "CACHE", arguments->cache,
           "The folder or URL of the cache to copy. It can be read-only.");
  add_path(app, "DIR", arguments->folder,
           "The folder in which to put the copy, or a URL to upload to. A URL becomes the cache's "
           "own folder, so no subfolder is created in it.");
  add_sockets(app, arguments->sockets);
  add_count(app, "--jobs", arguments->options.jobs, kMaxJobs,
            fmt::format("The number of files to copy at the same time. The default is {}.",
                        arguments->options.jobs));
  app.add_flag("--prune", arguments->options.prune,
               "Afterwards, delete the shards of earlier builds from the copy. Jobs that are still "
               "reading an earlier version of the copy may need those shards.");
  app.add_flag("--overwrite", arguments->options.overwrite,
               "Replace a different cache at the destination, such as one that a build or a "
               "`Writer` put in the copy's folder. When uploading, this also compares every file "
               "that is already at the URL, and so repairs a damaged upload.");
  app.add_flag("--quiet", arguments->quiet, "Do not print progress or notices.");
  return {&app, [arguments] { return stage(*arguments); }};
}

}  // namespace dlcache::cli
