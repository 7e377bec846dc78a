// The sources that Python reads: Parquet and Arrow files, videos, and a program's own datasets.
#pragma once

#include "sources/source.hpp"

namespace dlcache {

/// With `options.sockets`, the source is the object that those serve. Otherwise `options.format`
/// says what `files` are, which `path` leads to and `folder` holds.
std::unique_ptr<Source> open_python_source(const Path& path, const Path& folder,
                                           std::span<const Path> files,
                                           const SourceOptions& options,
                                           const Heartbeat& heartbeat);

}  // namespace dlcache
