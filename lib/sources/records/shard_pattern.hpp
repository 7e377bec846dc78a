// Expands a SOURCE such as "train-{000..146}.tar" or "train-*.parquet" into its files.
#pragma once

#include <vector>

#include "base/file.hpp"

namespace dlcache {

/// Returns whether the path has braces or a wildcard, and names nothing as it stands.
bool is_shard_pattern(const Path& path);

/// Braces hold a range of numbers, or words between commas, and keep their order. What a wildcard
/// matches is sorted. Throws Error if a file that braces name is missing, or nothing matches.
std::vector<Path> expand_shard_pattern(const Path& pattern);

/// Returns the deepest folder that holds all that the pattern can match.
Path folder_of_pattern(const Path& pattern);

}  // namespace dlcache
