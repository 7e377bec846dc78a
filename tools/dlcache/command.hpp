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

/// A subcommand's result, for people and for programs.
struct Report {
  std::string text;
  Json json;
  int status = 0;
};

struct Command {
  /// Its options are parsed before `run` is called.
  CLI::App* app = nullptr;
  std::function<Report()> run;
};

Command add_bench(CLI::App& program);
Command add_build(CLI::App& program);
Command add_info(CLI::App& program);
Command add_merge(CLI::App& program);
Command add_preview(CLI::App& program);
Command add_stage(CLI::App& program);
Command add_verify(CLI::App& program);

/// What `info` says of a cache.
Report describe_cache(const Path& cache, const Manifest& manifest);

/// A line for each way in which a build changed labels.
std::vector<std::string> describe_changes(const Json& build);

}  // namespace dlcache::cli
