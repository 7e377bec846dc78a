// Reads a JSON object of long lists one entry at a time, so memory does not grow with the file.
#pragma once

#include <functional>
#include <string>

#include "base/file.hpp"
#include "base/json.hpp"

namespace dlcache {

/// Receives the name of a list, the position of an entry in it (from 1), and the entry.
using VisitEntry = std::function<void(const std::string&, std::int64_t, const Json&)>;

/// NaN, Infinity and -Infinity, which Python writes, are all read as NaN.
/// Throws Error, naming the file, for bad syntax and past the limits of size and nesting.
void read_json_entries(const Path& path, const VisitEntry& visit);

/// Returns the object's member of this name, or null.
inline const Json& member(const Json& object, const char* name) {
  static const Json kNull;
  const auto found = object.find(name);
  return found == object.end() ? kNull : *found;
}

}  // namespace dlcache
