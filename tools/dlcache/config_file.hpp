// Reads a loader's configuration from a file.
#pragma once

#include "base/file.hpp"
#include "base/json.hpp"

namespace dlcache::cli {

/// Returns the object in a .json file. Any other file is read as a YAML map. Size, nesting and the
/// expansion of aliases are limited. Every failure throws std::invalid_argument.
Json read_config_file(const Path& path);

/// Returns `given`, or else the configuration's split, or else "train" if the cache has that split.
/// An empty result stands for every sample.
std::optional<std::string> choose_split(const Path& cache, const std::optional<std::string>& given,
                                        const Json& config);

}  // namespace dlcache::cli
