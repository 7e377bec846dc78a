// Tells a file's own faults, which a scan may pass over and `--on-error` decides on, from those
// that end any build.
#pragma once

#include <filesystem>
#include <system_error>

#include "dlcache/error.hpp"

namespace dlcache {

/// Throws if examining or listing `path` failed for a reason that says nothing about it, such as a
/// storage that fails. Going on would take the source for one without that file.
void check_storage(const std::error_code& error, const std::filesystem::path& path);

/// The same, in the handler of an error from reading a source's file.
void check_storage(const Error& error);

/// As that, and it also throws for a damaged shard or a file that is gone since the scan. So a
/// layout must give a problem to each item whose file it has not seen.
void check_skippable(const Error& error);

}  // namespace dlcache
