// What the storage under a cache is, and how fast it reads.
#pragma once

#include <string>

#include "dataset/dataset_impl.hpp"

namespace dlcache::cli {

/// As `mount` names it, such as "ext4" or "nfs4".
std::string filesystem_of(const Path& path);

/// Bytes a second, in reads of `piece` bytes from all over the cache's shards, past the page cache.
double measure_reads(const Cache& cache, std::int64_t piece, double time);

}  // namespace dlcache::cli
