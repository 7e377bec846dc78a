// Tries a refusal's remedies, so that a printed command is not refused in its turn.
#pragma once

#include "sources/listing.hpp"

namespace dlcache {

/// Returns the options with the remedy applied, or nothing if it changes more than `SourceOptions`.
std::optional<SourceOptions> with_remedy(SourceOptions options, const Remedy& remedy);

/// Tries each remedy with `open`. If the source is refused again, the remedy is replaced by those
/// of the second refusal. After a few seconds, the untried remedies are returned as they are.
std::vector<Remedy> follow_remedies(const std::vector<Remedy>& remedies, Request request,
                                    const std::function<void(const Request&)>& open);

}  // namespace dlcache
