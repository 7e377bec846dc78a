// Reads WebDataset shards: tars in which the files of a sample share their name up to its first
// dot.
#pragma once

#include "sources/records/webdataset_info.hpp"
#include "sources/records/webdataset_shard.hpp"
#include "sources/source.hpp"

namespace dlcache {

/// `first` is the listing of the first shard, which recognising the source has made already.
std::unique_ptr<Source> open_webdataset(std::vector<ShardInfo> shards, const ListedArchive& first,
                                        const SourceOptions& options, const Heartbeat& heartbeat);

}  // namespace dlcache
