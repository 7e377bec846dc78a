// Streams an image that is too large to hold, and its mask, straight from their files.
#pragma once

#include "compiler/image_stream.hpp"

namespace dlcache {

/// Calls `use` with the image's values. A scene's values read their files while `use` streams them,
/// which also sets `image.mask_values`. If a file turns out to be damaged, an exception ends `use`,
/// and is caught here and recorded as the item's problem.
void use_values(CompiledImage& image, const BuildOptions& options,
                const SourceFields& source_fields, const Heartbeat& heartbeat,
                const std::function<void(std::span<const EncodedValue>)>& use);

}  // namespace dlcache
