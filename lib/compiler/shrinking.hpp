// Advice on the options that make a cache smaller.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/estimate.hpp"

namespace dlcache {

/// The changes after which the whole cache is expected to fit in `free_bytes`. There may be none.
/// It compiles a sample of the images.
std::vector<Remedy> remedies_for_room(const Source& source, const BuildOptions& options,
                                      std::uint64_t free_bytes, Observer& observer);

/// The notice for a build without a size option whose cache would be over ten times its source.
/// `estimate` is for the build's own codec.
std::optional<std::string> describe_growth(const Estimate& estimate, const BuildOptions& options);

}  // namespace dlcache
