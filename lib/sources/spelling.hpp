// Unicode has two spellings of "é" or "한": composed, as most programs write them, and decomposed,
// as macOS names files. They are the same text.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dlcache {

bool is_utf8(std::string_view text);

/// NFC and NFD. Text that is not UTF-8, or is too long for a name, stays as it is.
std::string composed(std::string_view text);
std::string decomposed(std::string_view text);

/// Tells of the first two classes that differ only in case, width, spaces, hyphens, underscores,
/// invisible characters or a final point.
void notice_alike(std::span<const std::string> classes, std::vector<std::string>& notices);

}  // namespace dlcache
