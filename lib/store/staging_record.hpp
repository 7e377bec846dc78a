// What `dlcache stage` notes in a copy's lock file: the cache that it copies, and a digest of each
// manifest that it put there. That tells a copy from a cache that somebody wrote in its place.
#pragma once

#include <optional>
#include <string_view>

#include "store/manifest.hpp"

namespace dlcache {

/// The real path of the cache that `copy` is a staged copy of, if it is known to be one.
std::optional<Path> staged_from(const Path& copy);

/// Whether `copy` has a sound manifest that its record does not list. Without a record, it is
/// whether a Writer made the copy although a build made its source.
bool is_written_over(const Path& copy, const Manifest& source);

/// Records that `manifest_text` is about to replace the copy's manifest. Needs the copy's lock.
void record_staging(const Path& copy, const Path& source, std::string_view manifest_text);

}  // namespace dlcache
