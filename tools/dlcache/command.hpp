// What the subcommands share.
#pragma once

#include <functional>
#include <string>

#include "base/json.hpp"
#include "store/manifest.hpp"

namespace CLI {
class App;
}

namespace dlcache::cli {

inline constexpr int kDataProblem = 1;
inline constexpr int kWrongUsage = 2;

/// A subcommand's result: text for people, JSON for programs, and the exit status.
struct Report {
  std::string text;
  Json json;
  int status = 0;
};

/// A subcommand. The options of `app` are parsed before `run` is called.
struct Command {
  CLI::App* app = nullptr;
  std::function<Report()> run;
};

Command add_bench(CLI::App& program);
Command add_build(CLI::App& program);
Command add_clean(CLI::App& program);
Command add_info(CLI::App& program);
Command add_list(CLI::App& program);
Command add_merge(CLI::App& program);
Command add_preview(CLI::App& program);
Command add_stage(CLI::App& program);
Command add_verify(CLI::App& program);

/// Returns the report that `dlcache info` gives for a cache.
Report describe_cache(const Path& cache, const Manifest& manifest);

/// Returns a line for each way in which a build changed labels.
std::vector<std::string> describe_changes(const Json& build);

}  // namespace dlcache::cli
