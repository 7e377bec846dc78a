// A LabelmeFile holds one JSON file of labelme, AnyLabeling or X-AnyLabeling.
#pragma once

#include "base/file.hpp"
#include "sources/annotations.hpp"

namespace dlcache {

/// One object: a single shape, or the shapes that share a label and a `group_id`.
struct LabelmeObject {
  std::string label;
  /// The instance's category and keypoints are unset. A rectangle has a ring too.
  Instance instance;
  /// These are the points that share its `group_id`, keyed by their labels.
  std::map<std::string, SourceKeypoint> points;
};

struct LabelmeFile {
  std::string image_path;
  FrameSize size;
  bool embeds_image = false;
  /// Whether a shape is other than a rectangle or a point.
  bool has_outlines = false;
  bool has_shape_flags = false;
  /// These are the names of the image's flags that are set.
  std::vector<std::string> flags;
  std::vector<LabelmeObject> objects;
  /// Each gives, for a message, the number and type of a shape that a cache has no field for.
  std::vector<std::string> unread_shapes;
  std::int64_t short_polygons = 0;
};

/// Reads only the start of the file.
bool is_labelme_file(const Path& file);

/// Throws Error, naming the file and the shape's number.
LabelmeFile read_labelme_file(const Path& file);

}  // namespace dlcache
