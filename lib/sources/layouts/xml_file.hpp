// An XmlFile is a label file that is parsed whole, and owns its nodes. Its errors name the line.
#pragma once

#include <pugixml.hpp>
#include <string>

#include "base/file.hpp"

namespace dlcache {

/// Returns the node's tag in lower case, without a namespace.
std::string tag_of(pugi::xml_node node);

/// Returns the first element's tag in the start of a file, as `tag_of` would, or an empty string.
std::string root_tag_in(std::string_view start);

class XmlFile {
 public:
  /// Throws Error for bad syntax and past a limit. Each tag takes up to 128 bytes of memory.
  XmlFile(Path path, std::uint64_t max_bytes, std::ptrdiff_t max_tags);

  [[nodiscard]] pugi::xml_node root() const { return document_.document_element(); }

  /// Returns the child with this tag, or an empty node. Throws Error if there are several.
  pugi::xml_node child(pugi::xml_node parent, std::string_view tag);

  /// Counts lines from the previous result, so it is fast for nodes in document order.
  std::int64_t line_of(pugi::xml_node node) { return line_at(node.offset_debug()); }

  /// Throws an Error that names the file and the node's line.
  [[noreturn]] void refuse(pugi::xml_node node, std::string_view problem);

  /// Returns `checked_name(text)`, but adds the node's line to any error.
  std::string name(pugi::xml_node node, std::string_view text);

  /// Parses `text`, which may have a decimal comma. `what` names the value in an error.
  float number(pugi::xml_node node, std::string_view what, std::string_view text);

 private:
  std::int64_t line_at(std::ptrdiff_t offset);

  Path path_;
  std::string text_;
  pugi::xml_document document_;
  std::ptrdiff_t counted_ = 0;
  std::int64_t line_ = 1;
};

}  // namespace dlcache
