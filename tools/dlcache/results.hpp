// What the subcommands that publish a cache say afterwards.
#pragma once

#include "command.hpp"
#include "compiler/build.hpp"
#include "progress.hpp"

namespace dlcache::cli {

inline constexpr const char* kPruneHelp =
    "Afterwards, delete the shards that only earlier builds used. Use this only when no job is "
    "still reading an earlier version of the cache. By default those shards are kept.";
inline constexpr const char* kOverwriteHelp =
    "Replace the cache even if it is not an earlier build of this dataset. By default, a cache is "
    "protected if a `Writer` created it, if it has no sample key in common with the source, or if "
    "its manifest is damaged or from a later release and does not name this source.";

/// Returns a notice of the space that the files of earlier builds take, or that pruning freed.
std::string describe_unused(const UnusedFiles& unused, bool pruned);

/// Returns a report that starts with `verb`, and tells `progress` what was left out or changed.
Report describe_result(std::string_view verb, const Path& cache, const BuildResult& result,
                       bool pruned, Progress& progress);

}  // namespace dlcache::cli
