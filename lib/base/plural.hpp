// Makes the nouns and verbs of a message agree with a count.
#pragma once

#include <fmt/format.h>

#include <concepts>
#include <string>
#include <string_view>

namespace dlcache {

/// Returns `one` if the count is 1, and `many` otherwise, as in `plural(n, "it", "them")`.
template <std::integral Count>
std::string plural(Count count, std::string_view one, std::string_view many) {
  return std::string(count == 1 ? one : many);
}

/// Returns the count followed by the words that agree with it. For example,
/// `counted(n, "class is", "classes are")` returns "1 class is" or "2 classes are".
template <std::integral Count>
std::string counted(Count count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, plural(count, one, many));
}

/// Returns the count followed by a noun whose plural adds an "s": "1 image" or "2 images".
template <std::integral Count>
std::string counted(Count count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, plural(count, "", "s"));
}

}  // namespace dlcache
