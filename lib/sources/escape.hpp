// A path may hold any bytes, but JSON takes only UTF-8 and a terminal obeys control characters.
#pragma once

#include <string>
#include <string_view>

namespace dlcache {

/// Escapes a whole sentence as `quote` does, but adds no quotes and escapes no quote or backslash.
std::string printable(std::string_view text);

/// Returns UTF-8 unchanged, and other text as `printable`, so that different names stay different.
std::string as_utf8(const std::string& text);

}  // namespace dlcache
