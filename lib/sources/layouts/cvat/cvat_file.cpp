#include "sources/layouts/cvat/cvat_file.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "sources/layouts/coco/run_lengths.hpp"
#include "sources/layouts/xml_file.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

constexpr std::uint64_t kMaxBytes = 1'000'000'000;
constexpr std::ptrdiff_t kMaxCvatTags = 20'000'000;
constexpr int kEllipseVertices = 64;

template <typename Visit>
void for_each_piece(std::string_view text, char separator, const Visit& visit) {
  for (text = trimmed(text); !text.empty();) {
    const std::size_t end = std::min(text.find(separator), text.size());
    visit(trimmed(text.substr(0, end)));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
}

/// The point at this offset from the centre, once it is turned clockwise by `angle` radians.
Position turned(Position centre, double x, double y, double angle) {
  return {static_cast<float>(centre.x + (x * std::cos(angle)) - (y * std::sin(angle))),
          static_cast<float>(centre.y + (x * std::sin(angle)) + (y * std::cos(angle)))};
}

class CvatReader {
 public:
  explicit CvatReader(const Path& path)
      : xml_(path, kMaxBytes, kMaxCvatTags), name_(quote(path.native())) {}

  CvatFile read(const Heartbeat& heartbeat) {
    const pugi::xml_node root = xml_.root();
    if (tag_of(root) != "annotations") {
      xml_.refuse(root,
                  fmt::format("the root element is {}, but in a CVAT file it is \"annotations\"",
                              excerpt(root.name())));
    }
    // Its child is a <job>, a <task> or a <project>.
    for (const pugi::xml_node owner : xml_.child(root, "meta").children()) {
      read_meta(owner);
    }
    for (const pugi::xml_node node : root.children()) {
      heartbeat();
      if (const std::string tag = tag_of(node); tag == "image") {
        read_image(node);
      } else if (tag == "track" || !node.attribute("label").empty()) {
        xml_.refuse(
            node,
            "the file is in the format \"CVAT for video\", whose tracks dlcache cannot read. "
            "Export the task as \"CVAT for images 1.1\", which has the same shapes for each frame");
      }
    }
    return std::move(file_);
  }

 private:
  void read_meta(pugi::xml_node owner) {
    if (const pugi::xml_node subset = owner.child("subset"); !subset.text().empty()) {
      subset_ = xml_.name(subset, subset.text().get());
    }
    for (const pugi::xml_node label : owner.child("labels").children("label")) {
      const std::string name = xml_.name(label, label.child_value("name"));
      if (label.child("parent").text().empty()) {
        file_.labels.push_back(name);
        continue;
      }
      const std::string parent = xml_.name(label, label.child_value("parent"));
      std::vector<std::string>& points = file_.skeletons[parent];
      if (points.size() == kMaxKeypoints) {
        xml_.refuse(label, fmt::format("a skeleton has more than {} points", kMaxKeypoints));
      }
      point_numbers_.emplace(std::pair(parent, name), points.size());
      points.push_back(name);
    }
  }

  void read_image(pugi::xml_node node) {
    CvatImage& image = file_.images.emplace_back();
    // It keeps its own spelling, which may be the file's.
    image.name = trimmed(node.attribute("name").value());
    if (image.name.empty()) {
      xml_.refuse(node, "the <image> has no `name`");
    }
    const std::string_view subset = trimmed(node.attribute("subset").value());
    image.subset = subset.empty() ? subset_ : xml_.name(node, subset);
    runs_ = 0;
    try {
      const auto side = [&](const char* name) {
        return *node.attribute(name).value() == '\0'
                   ? 0
                   : static_cast<int>(std::clamp(number(node, name), 0.0F, 1e9F));
      };
      image.size = {side("width"), side("height")};
      for (const pugi::xml_node shape : node.children()) {
        if (shape.type() == pugi::node_element && !shape.attribute("outside").as_bool()) {
          read_shape(shape, image);
        }
      }
    } catch (const Error& error) {
      image.problem = error.what();
    }
  }

  void read_shape(pugi::xml_node shape, CvatImage& image) {
    const std::string kind = tag_of(shape);
    std::string label = xml_.name(shape, value(shape, "label"));
    file_.has_attributes = file_.has_attributes || !shape.child("attribute").empty();
    if (kind == "tag") {
      if (!image.tag.empty() && image.tag != label) {
        xml_.refuse(shape,
                    "the image has a second <tag>, but the field `label` can store only one class");
      }
      image.tag = std::move(label);
      return;
    }
    if (image.instances.size() == kMaxInstances) {
      xml_.refuse(shape, fmt::format("an image can have at most {} instances", kMaxInstances));
    }
    Instance instance;
    if (kind == "box") {
      read_box(shape, instance);
    } else if (kind == "ellipse") {
      read_ellipse(shape, instance);
    } else if (kind == "polygon") {
      instance.rings = {points(shape, 3)};
    } else if (kind == "mask") {
      instance.rings = read_mask(shape);
    } else if (kind == "skeleton") {
      instance.keypoints = read_skeleton(shape, label);
    } else {
      file_.unread_shapes.push_back(
          fmt::format("the {} in {}, line {}", excerpt(kind), name_, xml_.line_of(shape)));
      return;
    }
    if (instance.box == BoxCorners()) {
      instance.box = extent_of(instance);
    }
    instance.origin = std::to_string(xml_.line_of(shape));
    instance.tag = shape.attribute("occluded").as_bool() ? 1 : 0;
    image.instances.push_back(std::move(instance));
    image.labels.push_back(std::move(label));
  }

  void read_box(pugi::xml_node shape, Instance& instance) {
    const Position low = {number(shape, "xtl"), number(shape, "ytl")};
    const Position high = {number(shape, "xbr"), number(shape, "ybr")};
    if (high.x < low.x || high.y < low.y) {
      xml_.refuse(shape, "the box's `xbr` or `ybr` is less than its `xtl` or `ytl`");
    }
    const double angle = rotation(shape);
    if (angle == 0) {
      instance.box = {low, high};
      return;
    }
    const Position centre = {std::midpoint(low.x, high.x), std::midpoint(low.y, high.y)};
    Ring& ring = instance.rings.emplace_back();
    for (const Position corner : {low, Position{high.x, low.y}, high, Position{low.x, high.y}}) {
      ring.push_back(turned(centre, corner.x - centre.x, corner.y - centre.y, angle));
    }
  }

  void read_ellipse(pugi::xml_node shape, Instance& instance) {
    const Position centre = {number(shape, "cx"), number(shape, "cy")};
    const double across = number(shape, "rx");
    const double down = number(shape, "ry");
    const double angle = rotation(shape);
    Ring& ring = instance.rings.emplace_back();
    for (int i = 0; i < kEllipseVertices; ++i) {
      const double step = 2 * std::numbers::pi * i / kEllipseVertices;
      ring.push_back(turned(centre, across * std::cos(step), down * std::sin(step), angle));
    }
    const double x = std::hypot(across * std::cos(angle), down * std::sin(angle));
    const double y = std::hypot(across * std::sin(angle), down * std::cos(angle));
    instance.box = {turned(centre, -x, -y, 0), turned(centre, x, y, 0)};
  }

  /// The runs go along the rows of the mask's own box, so they are traced with x and y swapped.
  std::vector<Ring> read_mask(pugi::xml_node shape) {
    const Position corner = {number(shape, "left"), number(shape, "top")};
    const auto side = [&](const char* name) {
      return static_cast<int>(std::clamp(number(shape, name), 1.0F, 1e9F));
    };
    const FrameSize swapped = {side("height"), side("width")};
    std::vector<std::uint32_t> runs;
    for_each_piece(value(shape, "rle"), ',', [&](std::string_view piece) {
      const auto run = parse_number<std::uint32_t>(piece);
      if (!run) {
        xml_.refuse(shape,
                    fmt::format("`rle` contains {}, which is not a whole number", excerpt(piece)));
      }
      if (runs.size() == kMaxRuns || ++runs_ > kMaxRunsInAll) {
        xml_.refuse(
            shape,
            fmt::format("a mask can have at most {} runs, and all the masks of an image at most {}",
                        kMaxRuns, kMaxRunsInAll));
      }
      runs.push_back(*run);
    });
    if (const std::int64_t total = std::accumulate(runs.begin(), runs.end(), std::int64_t{0});
        total != std::int64_t{swapped.width} * swapped.height) {
      xml_.refuse(shape, fmt::format("`rle` adds up to {}, but the mask is {}x{}",
                                     counted(total, "pixel"), swapped.height, swapped.width));
    }
    std::vector<Ring> rings = trace_run_lengths(runs, swapped);
    for (Ring& ring : rings) {
      for (Position& point : ring) {
        point = {corner.x + point.y, corner.y + point.x};
      }
    }
    return rings;
  }

  std::vector<SourceKeypoint> read_skeleton(pugi::xml_node shape, const std::string& label) {
    std::vector<SourceKeypoint> keypoints;
    for (const pugi::xml_node point : shape.children("points")) {
      const std::string name = xml_.name(point, value(point, "label"));
      const auto known = point_numbers_.find({label, name});
      if (known == point_numbers_.end()) {
        xml_.refuse(point, fmt::format("in <meta>, the skeleton {} has no point {}", excerpt(label),
                                       excerpt(name)));
      }
      keypoints.resize(file_.skeletons.at(label).size());
      if (!point.attribute("outside").as_bool()) {
        keypoints[known->second] = {points(point, 1)[0],
                                    point.attribute("occluded").as_bool() ? 1.0F : 2.0F};
      }
    }
    return keypoints;
  }

  /// From text such as "1,2;3.5,4".
  Ring points(pugi::xml_node shape, std::size_t least) {
    Ring ring;
    for_each_piece(value(shape, "points"), ';', [&](std::string_view pair) {
      const std::size_t comma = std::min(pair.find(','), pair.size());
      const auto x = to_number(trimmed(pair.substr(0, comma)));
      const auto y = to_number(trimmed(pair.substr(std::min(comma + 1, pair.size()))));
      if (!x || !y) {
        xml_.refuse(shape, fmt::format("`points` contains {}, which is not a pair of numbers",
                                       excerpt(pair)));
      }
      ring.push_back({static_cast<float>(*x), static_cast<float>(*y)});
    });
    if (ring.size() < least) {
      xml_.refuse(shape, fmt::format("`points` must have at least {}", counted(least, "point")));
    }
    return ring;
  }

  /// In radians.
  double rotation(pugi::xml_node shape) {
    return shape.attribute("rotation").empty() ? 0
                                               : number(shape, "rotation") * std::numbers::pi / 180;
  }

  std::string_view value(pugi::xml_node node, const char* name) {
    const pugi::xml_attribute attribute = node.attribute(name);
    if (attribute.empty()) {
      xml_.refuse(node, fmt::format("`{}` is missing", name));
    }
    return attribute.value();
  }

  float number(pugi::xml_node node, const char* name) {
    return xml_.number(node, fmt::format("`{}`", name), value(node, name));
  }

  XmlFile xml_;
  std::string name_;
  CvatFile file_;
  std::string subset_;
  /// By the skeleton's name and the point's.
  std::map<std::pair<std::string, std::string>, std::size_t> point_numbers_;
  /// In the masks of the image that is being read.
  std::size_t runs_ = 0;
};

}  // namespace

bool looks_like_cvat(const Path& path) {
  constexpr std::size_t kStartBytes = 16384;
  const std::string start = read_start(path, kStartBytes);
  return root_tag_in(start) == "annotations" &&
         std::ranges::any_of(std::array{"<meta>", "<image ", "<track "},
                             [&](const char* tag) { return start.find(tag) != std::string::npos; });
}

CvatFile read_cvat_file(const Path& path, const Heartbeat& heartbeat) {
  return CvatReader(path).read(heartbeat);
}

}  // namespace dlcache
