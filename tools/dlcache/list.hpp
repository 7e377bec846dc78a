// What `dlcache list` and `dlcache clean` share.
#pragma once

#include "command.hpp"
#include "store/housekeeping.hpp"

namespace dlcache::cli {

inline constexpr const char* kCacheFolderHelp =
    "A folder that contains caches, or a single cache. The default is the folder in which the "
    "trainer integrations keep their caches. That is `$DLCACHE_DIR` if it is set, and otherwise "
    "`dlcache` in `$XDG_CACHE_HOME` or `~/.cache`.";

/// Without a folder, it looks in that of the integrations, which need not exist.
std::vector<CacheEntry> caches_in(const std::optional<std::string>& folder);

/// Returns the cache's entry for `--json`, and appends its lines to `text`.
Json describe_listed(const CacheEntry& entry, std::string& text);

}  // namespace dlcache::cli
