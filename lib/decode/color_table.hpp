// What the colours of a colour-coded mask stand for.
#pragma once

#include <cstdint>
#include <map>

namespace dlcache {

/// Maps a colour, as 0xRRGGBB, to the value that is stored for it.
using ColorTable = std::map<std::uint32_t, std::uint16_t>;

}  // namespace dlcache
