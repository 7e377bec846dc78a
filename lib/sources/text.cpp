#include "sources/text.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "sources/paths.hpp"
#include "sources/skipping.hpp"
#include "sources/spelling.hpp"

namespace dlcache {

std::string without_byte_order_mark(std::string text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  text.erase(0, text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
  return text;
}

void check_not_utf16(const Path& path, std::string_view text) {
  if (text.find('\0') != std::string_view::npos) {
    fail("{} contains NUL bytes, so it is either damaged or encoded as UTF-16. Save it as UTF-8",
         quote(path.native()));
  }
}

std::string read_text(const Path& path, std::uint64_t limit) {
  std::string text = open_source_file(path)->read_all(limit);
  check_not_utf16(path, text);
  return without_byte_order_mark(std::move(text));
}

std::string read_start(const Path& path, std::size_t bytes) {
  try {
    const auto file = open_source_file(path);
    std::string text(std::min<std::uint64_t>(bytes, file->size()), '\0');
    text.resize(file->read_at(0, std::as_writable_bytes(std::span(text))));
    std::erase_if(text, [](unsigned char byte) { return byte == 0 || byte >= 0xfe; });
    return without_byte_order_mark(std::move(text));
  } catch (const Error& error) {
    check_storage(error);
    return {};
  }
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string_view take_line(std::string_view& text) {
  const auto* end = std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; });
  const auto length = static_cast<std::size_t>(end - text.begin());
  const std::string_view line =
      text.substr(0, length + (text.substr(length).starts_with("\r\n") ? 2 : 1));
  text.remove_prefix(line.size());
  return line;
}

void for_each_line(std::string_view text,
                   const std::function<void(std::string_view, std::int64_t)>& visit) {
  for (std::int64_t number = 1; !text.empty(); ++number) {
    if (const std::string_view line = trimmed(take_line(text)); !line.empty()) {
      visit(line, number);
    }
  }
}

std::optional<double> to_number(std::string_view text, char mark) {
  if (mark != '.' && text.find(mark) != std::string_view::npos) {
    std::string pointed(text);
    std::ranges::replace(pointed, mark, '.');
    return to_number(pointed);
  }
  text.remove_prefix(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0);
  const auto value = parse_number<double>(text);
  return value && std::abs(*value) < 1e15 ? value : std::nullopt;
}

std::optional<std::int64_t> to_integer(std::string_view text, char mark) {
  const std::optional<double> value = to_number(text, mark);
  return value && *value == std::floor(*value) ? std::optional(static_cast<std::int64_t>(*value))
                                               : std::nullopt;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kMaxShown = 60;
  return quote(text.substr(0, kMaxShown)) + (text.size() > kMaxShown ? "..." : "");
}

std::string checked_name(std::string_view name) {
  std::string text(trimmed(name));
  if (text.empty()) {
    fail("a name is empty");
  }
  if (text.find('\0') != std::string::npos) {
    fail("the name {} contains a NUL byte", excerpt(text));
  }
  if (!is_utf8(text)) {
    fail("the name {} is not UTF-8. Save the file as UTF-8", excerpt(text));
  }
  return composed(text);
}

std::string_view encoding_hint(const std::string& name) {
  return is_utf8(name) ? ""
                       : ". That name is not valid UTF-8, so save the file that lists it as UTF-8";
}

std::string at_line(const Path& file, std::int64_t line, std::string_view problem) {
  return fmt::format("{}, line {}: {}", quote(file.native()), line, problem);
}

void fail_at(const Path& file, std::int64_t line, std::string_view problem) {
  throw Error(at_line(file, line, problem));
}

}  // namespace dlcache
