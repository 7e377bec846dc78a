// COCO's run-length masks: runs of background and of object in turn, down each column.
#pragma once

#include <string_view>

#include "sources/annotations.hpp"

namespace dlcache {

/// From the compressed form. Throws Error if it is damaged.
std::vector<std::uint32_t> decode_run_lengths(std::string_view text);

/// Rings along pixel edges that cover exactly the object's pixels. None has a hole: the object is
/// cut into pieces that each column crosses once. Throws Error unless the runs fill `size`.
std::vector<Ring> trace_run_lengths(std::span<const std::uint32_t> runs, FrameSize size);

}  // namespace dlcache
