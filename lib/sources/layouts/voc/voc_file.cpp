#include "sources/layouts/voc/voc_file.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "sources/layouts/xml_file.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

constexpr std::ptrdiff_t kMaxTags = 4'000'000;

float number(XmlFile& xml, pugi::xml_node parent, std::string_view tag) {
  const pugi::xml_node node = xml.child(parent, tag);
  if (node.empty()) {
    xml.refuse(parent, fmt::format("<{}> is missing", tag));
  }
  return xml.number(node, fmt::format("<{}>", tag), node.text().get());
}

/// Roboflow writes <x1>, <y1>, <x2> and so on. Empty for a polygon in any other form.
Ring read_polygon(XmlFile& xml, pugi::xml_node polygon) {
  Ring ring;
  if (tag_of(polygon.first_child()) != "x1") {
    return ring;
  }
  pugi::xml_node node = polygon.first_child();
  const auto take = [&](char axis) {
    const std::string tag = fmt::format("{}{}", axis, ring.size() + 1);
    if (tag_of(node) != tag) {
      xml.refuse(polygon, fmt::format("in the <polygon>, <{}> is missing or out of order", tag));
    }
    const float value = xml.number(node, fmt::format("<{}>", tag), node.text().get());
    node = node.next_sibling();
    return value;
  };
  while (!node.empty()) {
    ring.push_back({take('x'), take('y')});
  }
  return ring;
}

Instance read_object(XmlFile& xml, pugi::xml_node object) {
  Instance instance;
  for (const pugi::xml_node node : object.children()) {
    if (Ring ring = tag_of(node) == "polygon" ? read_polygon(xml, node) : Ring(); !ring.empty()) {
      instance.rings.push_back(std::move(ring));
    }
  }
  const pugi::xml_node box = xml.child(object, "bndbox");
  if (box.empty() && instance.rings.empty()) {
    xml.refuse(object, "the <object> has no <bndbox>");
  }
  if (box.empty()) {
    instance.box = extent_of(instance);
  } else {
    const Position low = {number(xml, box, "xmin"), number(xml, box, "ymin")};
    const Position high = {number(xml, box, "xmax"), number(xml, box, "ymax")};
    if (high.x < low.x || high.y < low.y) {
      xml.refuse(box, "the box's xmax or ymax is less than its xmin or ymin");
    }
    // VOC numbers pixels from 1, and a box includes both ends.
    instance.box = {{low.x - 1, low.y - 1}, high};
  }
  instance.origin = std::to_string(xml.line_of(box.empty() ? object : box));
  instance.tag = xml.child(object, "difficult").text().as_bool() ? 1 : 0;
  return instance;
}

}  // namespace

bool looks_like_voc(const Path& path) {
  constexpr std::size_t kStartBytes = 16384;
  return root_tag_in(read_start(path, kStartBytes)) == "annotation";
}

VocFile read_voc_file(const Path& path) {
  XmlFile xml(path, kMaxLabelFileBytes, kMaxTags);
  const pugi::xml_node root = xml.root();
  if (tag_of(root) != "annotation") {
    xml.refuse(root,
               fmt::format("the root element is {}, but in a Pascal VOC file it is \"annotation\"",
                           excerpt(root.name())));
  }
  VocFile file;
  file.filename = xml.child(root, "filename").text().get();
  if (const pugi::xml_node size = xml.child(root, "size");
      !xml.child(size, "width").text().empty() && !xml.child(size, "height").text().empty()) {
    const auto side = [&](const char* tag) {
      return static_cast<int>(std::clamp(number(xml, size, tag), 0.0F, 1e9F));
    };
    file.size = {side("width"), side("height")};
  }
  for (const pugi::xml_node node : root.children()) {
    if (tag_of(node) == "object") {
      file.instances.push_back(read_object(xml, node));
      file.names.push_back(xml.name(node, xml.child(node, "name").text().get()));
    } else if (const auto nested =
                   node.find_node([](pugi::xml_node inner) { return tag_of(inner) == "bndbox"; });
               !nested.empty()) {
      xml.refuse(nested, "a <bndbox> must be in an <object> that is directly inside <annotation>");
    }
  }
  return file;
}

}  // namespace dlcache
