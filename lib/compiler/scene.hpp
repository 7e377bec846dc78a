// Writes an image that is too large to hold, and its mask, straight from their files.
#pragma once

#include "compiler/image_stream.hpp"
#include "store/cache_writer.hpp"

namespace dlcache {

/// Sets the image's mask values. If a file turns out to be damaged, it adds nothing and sets the
/// item's problem instead.
void add_scene(CacheWriter& writer, CompiledImage& image, const PixelOptions& options,
               const LabelKinds& kinds, const Tick& tick);

}  // namespace dlcache
