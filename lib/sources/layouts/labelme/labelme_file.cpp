#include "sources/layouts/labelme/labelme_file.hpp"

#include <algorithm>
#include <numbers>

#include "sources/json_entries.hpp"
#include "sources/paths.hpp"
#include "sources/spelling.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

/// With its embedded image.
constexpr std::uint64_t kMaxFileBytes = 512'000'000;
/// Each takes up to 100 bytes of memory.
constexpr std::ptrdiff_t kMaxValues = 4'000'000;
/// A multiple of four, so that the polygon's extent is the circle's.
constexpr int kCircleVertices = 64;

/// Empties the string of `imageData`, which is slow to parse. Returns whether it had anything.
bool drop_image_data(std::string& text) {
  constexpr std::string_view kKey = "\"imageData\"";
  const std::size_t key = text.find(kKey);
  const std::size_t colon =
      key == std::string::npos ? key : text.find_first_not_of(" \t\r\n", key + kKey.size());
  if (colon == std::string::npos || text[colon] != ':') {
    return false;
  }
  const std::size_t start = text.find_first_not_of(" \t\r\n", colon + 1);
  const bool is_text = start != std::string::npos && text[start] == '"';
  const std::size_t end = is_text ? text.find('"', start + 1) : std::string::npos;
  if (end == std::string::npos) {
    return false;
  }
  text.erase(start + 1, end - start - 1);
  return end > start + 1;
}

/// Null if it is absent.
std::string text_of(const Json& value) {
  return value.is_string() ? value.get<std::string>() : dump_json(value);
}

float number_of(const Json& value, std::string_view what) {
  const bool plain = value.is_number() && std::abs(value.get<double>()) < 1e15;
  const auto number = plain ? value.get<double>() : to_number(text_of(value));
  if (!number) {
    fail("{} is {}, which is not a number", what, excerpt(text_of(value)));
  }
  return static_cast<float>(*number);
}

std::vector<std::string> set_flags(const Json& owner) {
  std::vector<std::string> names;
  if (const Json& flags = member(owner, "flags"); flags.is_object()) {
    for (const auto& [name, value] : flags.items()) {
      if (value == true) {
        names.push_back(checked_name(name));
      }
    }
  }
  return names;
}

Ring points_of(const Json& shape) {
  const Json& points = member(shape, "points");
  const auto is_pair = [](const Json& point) { return point.is_array() && point.size() == 2; };
  if (!points.is_array() || !std::ranges::all_of(points, is_pair)) {
    fail("its points must be a list of [x, y] pairs");
  }
  Ring ring;
  for (const Json& point : points) {
    ring.push_back({number_of(point[0], "a coordinate"), number_of(point[1], "a coordinate")});
  }
  return ring;
}

/// Nothing for a type without an outline, such as a line.
std::optional<Ring> outline_of(const std::string& type, Ring points) {
  constexpr std::array kPolygons = {"polygon", "rotation", "oriented_rectangle", "quadrilateral"};
  if (is_among(kPolygons, type)) {
    return points;
  }
  if (type != "rectangle" && type != "circle") {
    return std::nullopt;
  }
  if (points.size() != 2 && (type == "circle" || points.size() != 4)) {
    fail("the {} has {}", type, counted(points.size(), "point"));
  }
  if (type == "rectangle") {
    Instance corners;
    corners.rings = {std::move(points)};
    const auto [low, high] = extent_of(corners);
    return Ring{low, {high.x, low.y}, high, {low.x, high.y}};
  }
  const Position centre = points[0];
  const double radius = std::hypot(points[1].x - centre.x, points[1].y - centre.y);
  Ring ring;
  for (int i = 0; i < kCircleVertices; ++i) {
    const double angle = 2 * std::numbers::pi * i / kCircleVertices;
    ring.push_back({static_cast<float>(centre.x + (radius * std::cos(angle))),
                    static_cast<float>(centre.y + (radius * std::sin(angle)))});
  }
  return ring;
}

class ShapeReader {
 public:
  explicit ShapeReader(LabelmeFile& file) : file_(&file) {}

  /// Points come second, since they need their objects.
  void add(const Json& shape, std::size_t number, bool points) {
    const Json& kind = member(shape, "shape_type");
    const std::string type = kind.is_null() ? "polygon" : text_of(kind);
    if ((type == "point") != points) {
      return;
    }
    if (member(shape, "label").is_null()) {
      fail("it has no label");
    }
    const std::string label = checked_name(text_of(member(shape, "label")));
    const Json& id = member(shape, "group_id");
    const std::string group = id.is_null() ? "" : text_of(id);
    file_->has_shape_flags = file_->has_shape_flags || !set_flags(shape).empty();
    const bool difficult = member(shape, "difficult") == true;
    if (points) {
      if (!add_point(label, group, points_of(shape), difficult)) {
        file_->unread_shapes.push_back(fmt::format(
            "shape {}, a point whose group_id does not match exactly one object", number));
      }
      return;
    }
    std::optional<Ring> ring = outline_of(type, points_of(shape));
    if (!ring) {
      file_->unread_shapes.push_back(
          fmt::format("shape {}, of the type {}", number, excerpt(type)));
      return;
    }
    file_->has_outlines = file_->has_outlines || type != "rectangle";
    if (ring->size() < 3) {
      ++file_->short_polygons;
      return;
    }
    std::vector<LabelmeObject>& objects = file_->objects;
    const std::size_t index = group.empty()
                                  ? objects.size()
                                  : groups_[group].emplace(label, objects.size()).first->second;
    if (index == objects.size()) {
      objects.emplace_back().label = label;
      objects.back().instance.origin = std::to_string(number);
    }
    objects[index].instance.rings.push_back(std::move(*ring));
    objects[index].instance.tag |= difficult ? 1 : 0;
  }

 private:
  /// Returns false if the point has no object to be a keypoint of.
  bool add_point(const std::string& label, const std::string& group, const Ring& points,
                 bool hidden) {
    if (points.size() != 1) {
      fail("the point has {} positions instead of one", points.size());
    }
    const auto owners = groups_.find(group);
    if (owners == groups_.end() || owners->second.size() != 1) {
      return false;
    }
    LabelmeObject& owner = file_->objects[owners->second.begin()->second];
    if (!owner.points.emplace(label, SourceKeypoint{points[0], hidden ? 1.0F : 2.0F}).second) {
      fail("the group {} has the point {} twice", excerpt(group), excerpt(label));
    }
    return true;
  }

  LabelmeFile* file_;
  /// For each `group_id` and label, the object's index.
  std::map<std::string, std::map<std::string, std::size_t>> groups_;
};

}  // namespace

bool is_labelme_file(const Path& file) {
  constexpr std::size_t kStartBytes = 32768;
  const std::string text = read_start(file, kStartBytes);
  const auto has = [&](const char* key) { return text.find(key) != std::string::npos; };
  // A long polygon or the embedded image may hide the other keys.
  const bool is_cut = text.size() > kStartBytes / 4;
  return trimmed(text).starts_with('{') &&
         (has("\"shapes\"") ? has("\"imagePath\"") || has("\"shape_type\"") ||
                                  (is_cut && has("\"label\"") && has("\"points\""))
                            : is_cut && has("\"imageData\""));
}

LabelmeFile read_labelme_file(const Path& file) {
  const std::string name = quote(file.native());
  LabelmeFile content;
  std::string text = read_text(file, kMaxFileBytes);
  content.embeds_image = drop_image_data(text);
  if (std::ranges::count_if(text, [](char c) { return c == ',' || c == '[' || c == '{'; }) >
      kMaxValues) {
    fail("{} has more than {} values", name, kMaxValues);
  }
  Json root;
  try {
    root = parse_json(text, name);
  } catch (const std::invalid_argument& error) {
    fail("{}{}", error.what(), is_utf8(text) ? "" : ". Save the file as UTF-8");
  }
  const Json& shapes = member(root, "shapes");
  if (!shapes.is_array() || shapes.size() > kMaxInstances) {
    fail("{} must have `shapes`, a list of at most {} shapes", name, kMaxInstances);
  }
  std::size_t number = 0;
  try {
    const Json& path = member(root, "imagePath");
    content.image_path = path.is_string() ? path.get<std::string>() : "";
    const auto side = [&](const char* key) {
      const Json& value = member(root, key);
      return value.is_null() ? 0 : static_cast<int>(std::clamp(number_of(value, key), 0.0F, 1e9F));
    };
    content.size = {side("imageWidth"), side("imageHeight")};
    content.flags = set_flags(root);
    ShapeReader reader(content);
    for (const bool points : {false, true}) {
      for (number = 1; number <= shapes.size(); ++number) {
        reader.add(shapes[number - 1], number, points);
      }
    }
  } catch (const Error& error) {
    fail("{}{}: {}", name, number > 0 ? fmt::format(", shape {}", number) : "", error.what());
  }
  for (LabelmeObject& object : content.objects) {
    object.instance.box = extent_of(object.instance);
  }
  return content;
}

}  // namespace dlcache
