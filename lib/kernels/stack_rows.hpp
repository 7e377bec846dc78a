// Copies scattered rows into one array.
#pragma once

#include <cstddef>
#include <span>

namespace dlcache {

/// Copies row i to `out + i * bytes`, and skips null rows. `streaming` is as in PixelTarget.
void stack_rows(std::span<const std::byte* const> rows, std::size_t bytes, std::byte* out,
                bool streaming);

}  // namespace dlcache
