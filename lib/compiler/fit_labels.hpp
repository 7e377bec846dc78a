// Moves an image's labels into the coordinates of the stored image.
#pragma once

#include "decode/prepare.hpp"
#include "sources/source.hpp"

namespace dlcache {

/// Checks, clips, turns and rescales the labels. Throws Error, saying where a bad label is written.
Annotations fit_labels(const SourceItem& item, const PreparedImage& image);

}  // namespace dlcache
