#include "sources/spelling.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>

#include "base/errors.hpp"
#include "sources/table.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

/// Sorting a letter's accents takes quadratic time.
constexpr std::size_t kMaxComparedBytes = 1024;

std::string mapped(std::string_view text, int options) {
  if (text.size() > kMaxComparedBytes ||
      std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) {
    return std::string(text);
  }
  utf8proc_uint8_t* start = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &start,
                   static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> result(start, std::free);
  return size < 0 ? std::string(text) : std::string(start, start + size);
}

}  // namespace

bool is_utf8(std::string_view text) {
  return utf8proc_decompose(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                            std::ssize(text), nullptr, 0, UTF8PROC_STABLE) >= 0;
}

std::string composed(std::string_view text) { return mapped(text, UTF8PROC_COMPOSE); }

std::string decomposed(std::string_view text) { return mapped(text, UTF8PROC_DECOMPOSE); }

void notice_alike(std::span<const std::string> classes, std::vector<std::string>& notices) {
  std::map<std::string, std::string_view> spellings;
  for (const std::string& name : classes) {
    std::string plain = heading(
        mapped(name, UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE));
    plain.erase(plain.find_last_not_of('.') + 1);
    if (const auto [other, is_new] = spellings.emplace(std::move(plain), name); !is_new) {
      notices.push_back(
          fmt::format("{} and {} are spelled almost the same, but are stored as different classes",
                      excerpt(other->second), excerpt(name)));
      return;
    }
  }
}

}  // namespace dlcache
