// Unicode has two spellings of "é" or "한": composed, as most programs write them, and decomposed,
// as macOS names files. They are the same text.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dlcache {

bool is_utf8(std::string_view text);

/// These return NFC and NFD. Text that is not UTF-8, or is too long for a name, is unchanged.
std::string composed(std::string_view text);
std::string decomposed(std::string_view text);

/// Adds a notice about the first two classes that differ only in case, width, spaces, hyphens,
/// underscores, invisible characters or a final full stop.
void notice_alike(std::span<const std::string> classes, std::vector<std::string>& notices);

}  // namespace dlcache
