// Reading label files as text: lines and numbers.
#pragma once

#include <charconv>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.hpp"
#include "sources/label_limits.hpp"

namespace dlcache {

std::string without_byte_order_mark(std::string text);

/// Throws Error if `text`, which is from this file, has a NUL byte, as UTF-16 does.
void check_not_utf16(const Path& path, std::string_view text);

/// Returns the text without its byte order mark. Throws Error past `limit` bytes, or for UTF-16.
std::string read_text(const Path& path, std::uint64_t limit);

/// Returns the start of a file for recognising it, or an empty string if it is unreadable. Bytes
/// that UTF-8 text never has are dropped, so UTF-16 is recognised too, and its reader reports it.
std::string read_start(const Path& path, std::size_t bytes = std::size_t{1} << 20U);

std::string_view trimmed(std::string_view text);

/// Removes the first line from `text` and returns it with its end, which is LF, CRLF or CR.
std::string_view take_line(std::string_view& text);

/// Visits the lines that are not blank, trimmed, and numbered from 1.
void for_each_line(std::string_view text,
                   const std::function<void(std::string_view, std::int64_t)>& visit);

/// Returns nothing unless std::from_chars takes all of `text`, with `form` as its base or format.
template <typename T, typename... Form>
std::optional<T> parse_number(std::string_view text, Form... form) {
  T number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, form...);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

/// Parses all of `text` as a number of magnitude below 10^15. `mark` is a further decimal mark.
std::optional<double> to_number(std::string_view text, char mark = '.');

/// Like `to_number`, but the value must be whole, as "1" and "1.0" are.
std::optional<std::int64_t> to_integer(std::string_view text, char mark = '.');

/// Returns the text in quotes for a message, cut short if it is long.
std::string excerpt(std::string_view text);

/// Returns a class's or keypoint's name, trimmed and `composed`. Throws Error if it is empty, has a
/// NUL or is not UTF-8.
std::string checked_name(std::string_view name);

/// Returns advice to append to a "not found" message if `name` is not UTF-8, or an empty string.
std::string_view encoding_hint(const std::string& name);

/// Returns a message such as `"file", line 3: problem`.
std::string at_line(const Path& file, std::int64_t line, std::string_view problem);

/// Throws an Error with the message of `at_line`.
[[noreturn]] void fail_at(const Path& file, std::int64_t line, std::string_view problem);

}  // namespace dlcache
