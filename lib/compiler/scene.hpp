// Streams an image that is too large to hold, and its mask, straight from their files.
#pragma once

#include "compiler/image_stream.hpp"

namespace dlcache {

/// Calls `use` with the image's values, of which a scene's read their files as they are streamed.
/// That sets its mask values. If a file turns out to be damaged, the stream throws out of `use`,
/// and the item gets its problem.
void use_values(CompiledImage& image, const BuildOptions& options,
                const SourceFields& source_fields, const Tick& tick,
                const std::function<void(std::span<const EncodedValue>)>& use);

}  // namespace dlcache
