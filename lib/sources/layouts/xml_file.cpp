#include "sources/layouts/xml_file.hpp"

#include <algorithm>
#include <utility>

#include "base/errors.hpp"
#include "sources/paths.hpp"
#include "sources/text.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

constexpr int kMaxXmlDepth = 64;

/// Finds the first element that is nested too deeply.
struct DepthGuard : pugi::xml_tree_walker {
  bool for_each(pugi::xml_node& node) override {
    found = depth() >= kMaxXmlDepth && node.type() == pugi::node_element ? node : found;
    return found.empty();
  }

  pugi::xml_node found;
};

std::string plain_tag(std::string_view name) {
  return lower_case(std::string(name.substr(name.find(':') + 1)));
}

}  // namespace

std::string tag_of(pugi::xml_node node) { return plain_tag(node.name()); }

std::string root_tag_in(std::string_view start) {
  for (std::size_t at = start.find('<'); at != std::string_view::npos; at = start.find('<', at)) {
    const std::string_view rest = start.substr(++at);
    if (rest.starts_with("!--")) {
      at = start.find("-->", at);
    } else if (!rest.starts_with('!') && !rest.starts_with('?')) {
      return plain_tag(rest.substr(0, rest.find_first_of(" \t\r\n/>")));
    }
  }
  return {};
}

XmlFile::XmlFile(Path path, std::uint64_t max_bytes, std::ptrdiff_t max_tags)
    : path_(std::move(path)), text_(open_source_file(path_)->read_all(max_bytes)) {
  if (std::ranges::count(text_, '<') > max_tags) {
    fail("{} has more than {} tags", quote(path_.native()), max_tags);
  }
  const auto parsed =
      document_.load_buffer(text_.data(), text_.size(),
                            pugi::parse_default | pugi::parse_trim_pcdata | pugi::parse_doctype);
  if (!parsed) {
    fail_at(path_, line_at(parsed.offset),
            fmt::format("it is not valid XML: {}", parsed.description()));
  }
  for (const pugi::xml_node node : document_.children()) {
    // pugixml expands no entity, so a reference to one would pass for a class's name.
    if (node.type() == pugi::node_doctype &&
        std::string_view(node.value()).find("<!ENTITY") != std::string_view::npos) {
      refuse(
          node,
          "it declares XML entities, which dlcache does not expand. Replace them with their text");
    }
    if (node.type() == pugi::node_element && node != root()) {
      refuse(node, "it has a second root element. Check whether two files were joined together");
    }
  }
  if (DepthGuard guard; !document_.traverse(guard)) {
    refuse(guard.found, fmt::format("it is nested more than {} levels deep", kMaxXmlDepth));
  }
}

pugi::xml_node XmlFile::child(pugi::xml_node parent, std::string_view tag) {
  pugi::xml_node found;
  for (const pugi::xml_node node : parent.children()) {
    if (tag_of(node) == tag && !std::exchange(found, node).empty()) {
      refuse(node, fmt::format("<{}> appears twice", tag));
    }
  }
  return found;
}

std::int64_t XmlFile::line_at(std::ptrdiff_t offset) {
  offset = std::clamp<std::ptrdiff_t>(offset, 0, std::ssize(text_));
  const std::ptrdiff_t between = std::count(text_.begin() + std::min(offset, counted_),
                                            text_.begin() + std::max(offset, counted_), '\n');
  line_ += offset < std::exchange(counted_, offset) ? -between : between;
  return line_;
}

void XmlFile::refuse(pugi::xml_node node, std::string_view problem) {
  fail_at(path_, line_of(node), problem);
}

std::string XmlFile::name(pugi::xml_node node, std::string_view text) {
  try {
    return checked_name(text);
  } catch (const Error& error) {
    refuse(node, error.what());
  }
}

float XmlFile::number(pugi::xml_node node, std::string_view what, std::string_view text) {
  const auto value = to_number(trimmed(text), ',');
  if (!value) {
    refuse(node, fmt::format("{} is {}, which is not a number", what, excerpt(text)));
  }
  return static_cast<float>(*value);
}

}  // namespace dlcache
