// Comparing names as people read them.
#pragma once

#include <string>
#include <string_view>

namespace dlcache {

/// Changes only ASCII letters.
std::string lower_case(std::string text);

/// Compares in byte order, except that runs of digits compare as numbers: "2" comes before "10".
bool numeric_less(std::string_view a, std::string_view b);

}  // namespace dlcache
