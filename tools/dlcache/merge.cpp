#include "compiler/merge.hpp"

#include "arguments.hpp"
#include "base/machine.hpp"
#include "command.hpp"
#include "progress.hpp"
#include "results.hpp"

namespace dlcache::cli {
namespace {

constexpr const char* kMergeDescription =
    "Join the parts that `dlcache build --part` compiled into one cache.\n\n"
    "Run it once, after all the parts. It waits for parts that are still running, checks that the "
    "parts are complete and belong together, and renames their shards. It copies no pixels. If it "
    "is interrupted, run it again.";

constexpr const char* kMergeFooter = R"(Examples:
  dlcache build photos photos.dlcache --short-side 256 --part 0/2
  dlcache build photos photos.dlcache --short-side 256 --part 1/2
  dlcache merge photos.dlcache)";

struct MergeArguments {
  std::string cache;
  MergeOptions options;
  bool quiet = false;
};

Report merge(const MergeArguments& arguments) {
  Progress progress(arguments.quiet, "MB");
  const BuildResult result = merge_parts(arguments.cache, arguments.options, progress);
  return describe_result("merged", arguments.cache, result, arguments.options.prune, progress);
}

}  // namespace

Command add_merge(CLI::App& program) {
  CLI::App& app = *program.add_subcommand("merge", kMergeDescription);
  app.footer(kMergeFooter);
  const auto arguments = std::make_shared<MergeArguments>();
  MergeOptions& options = arguments->options;
  options.jobs = usable_cores();
  add_path(app, "CACHE", arguments->cache, "The folder that the parts were built into.");
  add_count(
      app, "--jobs", options.jobs, kMaxJobs,
      "The number of files to check at the same time. The default is the number of usable cores.");
  app.add_flag("--quick", options.quick,
               "Check only the indexes and annotations, and read no pixels. By default, every byte "
               "is read and checked.");
  app.add_flag("--prune", options.prune, kPruneHelp);
  app.add_flag("--overwrite", options.overwrite,
               std::string(kOverwriteHelp) + " Each part must also be built with this option.");
  app.add_flag("--quiet", arguments->quiet, "Do not print progress or notices.");
  return {&app, [arguments] { return merge(*arguments); }};
}

}  // namespace dlcache::cli
