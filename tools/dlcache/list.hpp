// What `dlcache list` and `dlcache clean` share.
#pragma once

#include "command.hpp"
#include "store/housekeeping.hpp"

namespace dlcache::cli {

inline constexpr const char* kCacheFolderHelp =
    "A folder of caches, or one cache. Default: where the integrations keep theirs";

/// Without a folder, it looks in that of the integrations, which need not exist.
std::vector<CacheEntry> caches_in(const std::optional<std::string>& folder);

/// Returns the cache's entry for `--json`, and appends its lines to `text`.
Json describe_listed(const CacheEntry& entry, std::string& text);

}  // namespace dlcache::cli
