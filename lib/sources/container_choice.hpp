// Tells what a source is kept in, before any layout looks at it: loose files, archives, WebDataset
// shards, Parquet files or videos.
#pragma once

#include "sources/source.hpp"

namespace dlcache {

/// A source of records, or else where the layouts are to look, now that any archives are mounted.
struct OpenedContainer {
  std::unique_ptr<Source> records;
  Path path;
  /// This is a remark for the source's description, such as ", ignoring 2 separate image files".
  std::string remark = {};
};

/// `path` is absolute. It may be a pattern, or lead into an archive. `inventory` is replaced if
/// archives were mounted in a folder that it knew.
OpenedContainer open_container(const Path& path, const SourceOptions& options, Inventory& inventory,
                               const Heartbeat& heartbeat);

/// Returns false only if the path is neither on the disk, nor a pattern, nor within an archive.
bool may_be_source(const Path& path);

}  // namespace dlcache
