// Throws exceptions with formatted messages, and formats users' text and sizes for them.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/plural.hpp"
#include "dlcache/error.hpp"

namespace dlcache {

/// Throws Error, for a problem with data, a cache or the machine.
template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(fmt::format(message, std::forward<Args>(args)...));
}

/// Throws std::invalid_argument, for a wrong argument.
template <typename... Args>
[[noreturn]] void reject(fmt::format_string<Args...> message, Args&&... args) {
  throw std::invalid_argument(fmt::format(message, std::forward<Args>(args)...));
}

/// Throws std::invalid_argument unless `low` <= `value` <= `high`.
void check_range(std::int64_t value, std::int64_t low, std::int64_t high, std::string_view name);

/// Throws `cannot <action> "<path>": <what errno says>`.
[[noreturn]] void fail_errno(std::string_view action, const std::filesystem::path& path);

/// Quotes `text`, and escapes control characters and invalid UTF-8 so that it is safe to print.
std::string quote(std::string_view text);

/// Quotes each text and joins them with commas. The list is cut short after `most` items.
template <typename Range>
std::string quote_all(const Range& texts, std::size_t most = 12) {
  std::string list;
  std::size_t count = 0;
  for (const auto& text : texts) {
    if (count++ == most) {
      return list + ", ...";
    }
    list += (count > 1 ? ", " : "") + quote(text);
  }
  return count == 0 ? "none" : list;
}

/// Formats a size for a message, such as "1.5 GB".
std::string human_bytes(std::uint64_t bytes);

}  // namespace dlcache
