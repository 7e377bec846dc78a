// Tells a file's own faults, which a scan or `--on-error` may skip, from those that end any build.
#pragma once

#include <filesystem>
#include <system_error>

#include "dlcache/error.hpp"

namespace dlcache {

/// A fault of the source as a whole or of its storage, for which no sample may be skipped.
struct SourceFailure : Error {
  using Error::Error;
};

/// Throws the SourceFailure for a source that changed, vanished or could not be read.
[[noreturn]] void fail_lost(std::string_view cause);

/// Throws if examining or listing `path` failed for a reason unrelated to it, such as failing
/// storage. Going on would treat the source as if it lacked that file.
void check_storage(const std::error_code& error, const std::filesystem::path& path);

/// Does the same for an error from reading a source's file. Call it only in the error's handler.
void check_storage(const Error& error);

/// Like `check_storage`, but also throws for a damaged shard or a file that has vanished since the
/// scan. A layout must therefore set `problem` on each item whose file it has not seen.
void check_skippable(const Error& error);

}  // namespace dlcache
