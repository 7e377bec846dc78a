// Images in folders: `class/image`, `split/class/image`, or without labels.
#pragma once

#include "sources/source.hpp"

namespace dlcache {

/// `options.format` is classes, splits, images or unset.
std::unique_ptr<Source> open_class_folders(const Path& root, const SourceOptions& options,
                                           const Tick& tick);

}  // namespace dlcache
