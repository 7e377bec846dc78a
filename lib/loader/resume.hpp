// The saved form of a loader's place in its run. Any rank can load what one rank saved, and later
// releases must go on reading it.
#pragma once

#include <string>
#include <utility>

#include "loader/epoch_tracker.hpp"
#include "loader/resolved_config.hpp"

namespace dlcache {

std::string write_state(const ResolvedConfig& resolved, const Checkpoint& checkpoint);

/// Returns the saved place and seed. Throws std::invalid_argument, naming the difference, unless
/// the configuration gives the batches that the saved loader would have. A sampler of the user's
/// own is compared later, once it has been read for the saved epoch.
std::pair<Checkpoint, std::uint64_t> read_state(std::string_view text,
                                                const ResolvedConfig& resolved);

}  // namespace dlcache
