// COCO's run-length masks: runs of background and of object in turn, down each column.
#pragma once

#include <string_view>

#include "sources/annotations.hpp"

namespace dlcache {

/// Decodes COCO's compressed `counts` string. Throws Error if it is damaged.
std::vector<std::uint32_t> decode_run_lengths(std::string_view text);

/// Returns polygons that cover exactly the object's pixels. None has a hole, since the object is
/// cut into pieces that each column crosses once. Throws Error unless the runs fill `size`.
std::vector<Ring> trace_run_lengths(std::span<const std::uint32_t> runs, FrameSize size);

}  // namespace dlcache
