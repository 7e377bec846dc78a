// Checks that several caches can be read as one, and describes that one.
#pragma once

#include "dlcache/dataset.hpp"
#include "store/cache.hpp"

namespace dlcache {

/// Returns a Cache whose samples are all those of the first cache, then all of the second, and so
/// on. There must be at least one. Throws std::invalid_argument if they do not suit each other.
std::shared_ptr<const Cache> join_caches(std::span<const std::shared_ptr<const Cache>> caches,
                                         const ConcatOptions& options);

}  // namespace dlcache
