// Says which split each WebDataset shard belongs to, from timm's `_info.json` or else from its
// path.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace dlcache {

/// What is known of a shard before it is read.
struct ShardInfo {
  Path path;
  std::string split;
  /// This is the number of samples that it must have.
  std::optional<std::int64_t> length;
  /// This member of each sample's JSON is the label, and a negative one drops the sample.
  std::optional<std::string> alt_label;
};

/// Returns timm's file in this folder, if there is one.
std::optional<Path> find_timm_info(const Path& folder);

/// `shards` lie below `folder`. If `is_whole`, they are all that it has, and it throws Error if
/// timm's file lists one that is missing.
std::vector<ShardInfo> describe_shards(const Path& folder, std::span<const Path> shards,
                                       bool is_whole);

}  // namespace dlcache
