#include "base/json.hpp"

namespace dlcache {

namespace {

/// Before parsing, which takes a hundred bytes for each bracket. Copying and printing recurse.
bool is_nested_past(std::string_view text, int max_depth) {
  std::int64_t depth = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size() && depth <= max_depth; ++i) {
    const char c = text[i];
    if (c == '"') {
      quoted = !quoted;
    } else if (quoted) {
      i += c == '\\' ? 1 : 0;
    } else if (c == '[' || c == '{') {
      ++depth;
    } else if (c == ']' || c == '}') {
      --depth;
    }
  }
  return depth > max_depth;
}

}  // namespace

Json parse_json(std::string_view text, std::string_view what, int max_depth) {
  // The parser would take it for the end, and ignore the rest.
  if (text.find('\0') != std::string_view::npos) {
    reject("{} is not valid JSON: it contains a zero byte", what);
  }
  if (is_nested_past(text, max_depth)) {
    reject("{} is nested more than {} levels deep", what, max_depth);
  }
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    reject("{} is not valid JSON: {}", what, quote(cause.substr(cause.find(' ') + 1, 300)));
  }
}

std::string dump_json(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

WrongType::WrongType(std::string_view name, std::string_view expected, const Json& found)
    : std::invalid_argument(
          fmt::format("{} must be {}, not {:.80}", name, expected,
                      found.dump(-1, ' ', true, Json::error_handler_t::replace))) {}

JsonMembers::JsonMembers(const Json& object, std::string_view what)
    : source_(&object), what_(what) {
  if (!object.is_object()) {
    throw WrongType(what, "an object", object);
  }
}

void JsonMembers::refuse_unknown() const {
  for (const auto& member : source_->items()) {
    if (!known_.contains(member.key())) {
      reject("{} has the unknown option {}", what_, quote(member.key()));
    }
  }
}

}  // namespace dlcache
