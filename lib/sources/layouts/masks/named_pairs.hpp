// Finds folders whose names say that they pair, such as "rgb" and "depth", or "LR" and "HR".
#pragma once

#include "sources/leftovers.hpp"

namespace dlcache {

/// Searches images that would all become samples for such folders, if their files' names pair too.
/// It suggests `--depth` or `--targets`.
std::optional<Leftover> find_named_pairs(const Folder& root);

}  // namespace dlcache
