// Finds what kind of storage holds a cache, and how fast it reads.
#pragma once

#include <string>

#include "dataset/dataset_impl.hpp"

namespace dlcache::cli {

/// Returns the filesystem's type as `mount` names it, such as "ext4" or "nfs4".
std::string filesystem_of(const Path& path);

/// Reads `piece` bytes at a time from all over the cache's shards for `time` seconds, bypassing the
/// page cache. Returns the rate in bytes a second.
double measure_reads(const Cache& cache, std::int64_t piece, double time);

}  // namespace dlcache::cli
