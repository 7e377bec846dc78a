// Advice on the options that make a cache smaller.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/estimate.hpp"

namespace dlcache {

/// Returns the changes of options, if any, after which the whole cache is expected to fit in
/// `free_bytes`. It compiles a sample of the images.
std::vector<Remedy> remedies_for_room(const Source& source, const BuildOptions& options,
                                      std::uint64_t free_bytes, Observer& observer);

/// Returns a notice if a build has no size option and its cache would be over ten times the size of
/// its source. `estimate` must be for the build's own codec.
std::optional<std::string> describe_growth(const Estimate& estimate, const BuildOptions& options);

}  // namespace dlcache
