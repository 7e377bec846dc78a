#include "sources/escape.hpp"

#include "base/errors.hpp"
#include "sources/spelling.hpp"

namespace dlcache {

std::string printable(std::string_view text) {
  const std::string quoted = quote(text);
  std::string shown;
  for (std::size_t i = 1; i + 1 < quoted.size(); ++i) {
    if (quoted[i] == '\\' && (quoted[i + 1] == '"' || quoted[i + 1] == '\\')) {
      ++i;
    }
    shown += quoted[i];
  }
  return shown;
}

std::string as_utf8(const std::string& text) { return is_utf8(text) ? text : printable(text); }

}  // namespace dlcache
