#include "compiler/merge.hpp"

#include "arguments.hpp"
#include "base/machine.hpp"
#include "command.hpp"
#include "progress.hpp"
#include "results.hpp"

namespace dlcache::cli {
namespace {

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
  CLI::App& app = *program.add_subcommand("merge", "Join the parts from `build --part`");
  app.footer(kMergeFooter);
  const auto arguments = std::make_shared<MergeArguments>();
  MergeOptions& options = arguments->options;
  options.jobs = usable_cores();
  add_path(app, "CACHE", arguments->cache, "The folder that the parts were built into");
  add_count(app, "--jobs", options.jobs, kMaxJobs,
            "Files checked at once. Default: the usable cores");
  app.add_flag("--quick", options.quick, "Check indexes and annotations, but read no pixels");
  app.add_flag("--prune", options.prune, "Remove the shards of earlier builds");
  app.add_flag("--overwrite", options.overwrite, kOverwriteHelp);
  app.add_flag("--quiet", arguments->quiet, "Show no progress or notices");
  return {&app, [arguments] { return merge(*arguments); }};
}

}  // namespace dlcache::cli
