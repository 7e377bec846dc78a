// One JSON file of labelme, AnyLabeling or X-AnyLabeling.
#pragma once

#include "base/file.hpp"
#include "sources/annotations.hpp"

namespace dlcache {

struct LabelmeObject {
  std::string label;
  /// Without its category and keypoints. A rectangle has a ring too.
  Instance instance;
  /// The points that share its `group_id`, by their labels.
  std::map<std::string, Landmark> points;
};

struct LabelmeFile {
  std::string image_path;
  FrameSize size;
  bool embeds_image = false;
  /// Whether a shape is other than a rectangle or a point.
  bool has_outlines = false;
  bool has_shape_flags = false;
  /// The image's flags that are set.
  std::vector<std::string> flags;
  std::vector<LabelmeObject> objects;
  /// The number and the kind of each shape that a cache has no field for, in words.
  std::vector<std::string> unread_shapes;
  std::int64_t short_polygons = 0;
};

/// By its first bytes.
bool is_labelme_file(const Path& file);

/// Throws Error with the file, and the shape's number.
LabelmeFile read_labelme_file(const Path& file);

}  // namespace dlcache
