// What the subcommands that publish a cache say afterwards.
#pragma once

#include "command.hpp"
#include "compiler/build.hpp"
#include "progress.hpp"

namespace dlcache::cli {

inline constexpr const char* kOverwriteHelp =
    "Replace a cache that a Writer made, or that has no key in common with the source";

/// Returns a notice of the space that the files of earlier builds take, or that pruning freed.
std::string describe_unused(const UnusedFiles& unused, bool pruned);

/// Returns a report that starts with `verb`, and tells `progress` what was left out or changed.
Report describe_result(std::string_view verb, const Path& cache, const BuildResult& result,
                       bool pruned, Progress& progress);

}  // namespace dlcache::cli
