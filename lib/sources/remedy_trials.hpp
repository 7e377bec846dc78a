// Tries a refusal's remedies, so that a printed command is not refused in its turn.
#pragma once

#include "sources/listing.hpp"

namespace dlcache {

/// The options after the remedy's changes. Nothing if it changes more than `SourceOptions`.
std::optional<SourceOptions> with_remedy(SourceOptions options, const Remedy& remedy);

/// Replaces each remedy with which `open` refuses the source again by the remedies of that second
/// refusal. After a few seconds, the untried ones are left as they are.
std::vector<Remedy> follow_remedies(const std::vector<Remedy>& remedies, Request request,
                                    const std::function<void(const Request&)>& open);

}  // namespace dlcache
