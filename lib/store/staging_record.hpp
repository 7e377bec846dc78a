// `dlcache stage` records in a copy's lock file which cache it copies, and a digest of each
// manifest that it put there. That distinguishes a copy from a cache that was written over it.
#pragma once

#include <optional>
#include <string_view>

#include "store/manifest.hpp"

namespace dlcache {

/// Returns the real path or URL of the cache that `copy` was staged from, if it is a known staged
/// copy.
std::optional<Path> staged_from(const Path& copy);

/// Returns whether `copy` has a valid manifest that its record does not list. Without a record, it
/// returns whether a Writer made the copy although a build made its source.
bool is_written_over(const Path& copy, const Manifest& source);

/// Records that `manifest_text` is about to replace the copy's manifest. Needs the copy's lock.
void record_staging(const Path& copy, const Path& source, std::string_view manifest_text);

}  // namespace dlcache
