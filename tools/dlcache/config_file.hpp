// A loader's configuration in a file.
#pragma once

#include "base/file.hpp"
#include "base/json.hpp"

namespace dlcache::cli {

/// The object in a .json file, or the map in any other, which is read as YAML. Size, nesting and
/// what aliases expand to are limited. Every failure throws std::invalid_argument.
Json read_config_file(const Path& path);

/// The one given, or else the configuration's, or else train. Nothing stands for every sample.
std::optional<std::string> choose_split(const Path& cache, const std::optional<std::string>& given,
                                        const Json& config);

}  // namespace dlcache::cli
