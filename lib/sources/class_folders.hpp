// Images in folders: `class/image`, `split/class/image`, or without labels.
#pragma once

#include "sources/listing.hpp"

namespace dlcache {

/// The request's format must be classes, splits, images or unset. The returned source keeps no list
/// of the images, and walks their folders again for each pass.
std::unique_ptr<Source> open_class_folders(const Request& request);

}  // namespace dlcache
