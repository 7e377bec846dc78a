// Copies scattered rows into one array.
#pragma once

#include <cstddef>
#include <span>

namespace dlcache {

/// Row i goes to `out + i * bytes`; a null one is left out. `streaming` is as for a PixelTarget.
void stack_rows(std::span<const std::byte* const> rows, std::size_t bytes, std::byte* out,
                bool streaming);

}  // namespace dlcache
