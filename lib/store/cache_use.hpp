// Tells whether anything reads a cache, and when something last did.
//
// A reader takes a shared flock(2) on each shard file that it maps. The mapping keeps the lock
// after the descriptor is closed, also in forked children, and the kernel drops it when the last
// one ends.
#pragma once

#include "base/names.hpp"
#include "store/cache_transaction.hpp"

namespace dlcache {

/// On a network filesystem the use is `unknown`, since other nodes' locks may not show.
enum class Use : std::uint8_t { idle, in_use, unknown };

template <>
struct Names<Use> {
  static constexpr std::array kAll = {"idle", "in_use", "unknown"};
};

/// Returns whether only this machine can have the files at `path` open.
bool is_on_local_disk(const Path& path);

/// Marks the file as in use, for as long as this descriptor or a mapping of it lasts.
void mark_in_use(const File& file);

/// Marks a cache as in use while the result is open, for a reader that does not map its shards.
std::optional<File> mark_cache_in_use(const Path& cache, const Manifest& manifest);

/// Looks at every file in the cache's shard folder, those of earlier versions too.
Use use_of_cache(const Path& cache);

/// Leaves only the files that are known to have no reader.
UnusedFiles without_files_in_use(const UnusedFiles& unused);

/// Records the present time as the cache's last use, if it may be written.
void note_use(const Path& cache);

/// Returns the seconds since 1970 at which the cache was last built, noted as used or, as far as
/// the filesystem keeps access times, read.
std::int64_t last_use(const Path& cache, const Manifest& manifest);

}  // namespace dlcache
