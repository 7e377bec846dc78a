// What the subcommands that publish a cache say afterwards.
#pragma once

#include "command.hpp"
#include "compiler/build.hpp"
#include "progress.hpp"

namespace dlcache::cli {

inline constexpr const char* kOverwriteHelp =
    "Replace a cache that a Writer made, or that has no key in common with the source";

/// A notice of the files of earlier builds.
std::string describe_unused(const UnusedFiles& unused, bool pruned);

/// Also gives notice of what was left out or changed. `verb` opens the report.
Report describe_result(std::string_view verb, const Path& cache, const BuildResult& result,
                       bool pruned, Progress& progress);

}  // namespace dlcache::cli
