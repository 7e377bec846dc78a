// An XML file of labels, parsed whole within limits, whose errors name the line.
#pragma once

#include <pugixml.hpp>
#include <string>

#include "base/file.hpp"

namespace dlcache {

/// In lower case, and without a namespace.
std::string tag_of(pugi::xml_node node);

/// The tag of the first element in the start of a file, as `tag_of` gives it. Empty without one.
std::string root_tag_in(std::string_view start);

class XmlFile {
 public:
  /// Throws Error for bad syntax and past a limit. Each tag takes up to 128 bytes of memory.
  XmlFile(Path path, std::uint64_t max_bytes, std::ptrdiff_t max_tags);

  [[nodiscard]] pugi::xml_node root() const { return document_.document_element(); }

  /// The one child with this tag, or an empty node. Throws Error if there are several.
  pugi::xml_node child(pugi::xml_node parent, std::string_view tag);

  /// It counts from the last answer, so it is quick for nodes that come in order.
  std::int64_t line_of(pugi::xml_node node) { return line_at(node.offset_debug()); }

  /// Throws an Error that names the file and the node's line.
  [[noreturn]] void refuse(pugi::xml_node node, std::string_view problem);

  /// `checked_name`, with an error that names the node's line.
  std::string name(pugi::xml_node node, std::string_view text);

  /// A decimal comma is read too. `what` names the value in an error.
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
