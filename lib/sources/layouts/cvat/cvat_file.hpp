// A CvatFile holds one file in CVAT's XML format for images.
#pragma once

#include "sources/source.hpp"

namespace dlcache {

/// An <image> element and its shapes.
struct CvatImage {
  std::string name;
  /// This is the image's own subset, or else its task's, or is empty.
  std::string subset;
  FrameSize size;
  /// Their categories are unset, and their tags say whether they are occluded.
  std::vector<Instance> instances;
  /// These are the instances' labels, in the same order.
  std::vector<std::string> labels;
  /// This is the label of the whole image, or is empty.
  std::string tag;
  /// This has the line of the first unreadable shape and the reason, or is empty.
  std::string problem;
};

struct CvatFile {
  /// The labels are in the order of <meta>, and exclude the points of skeletons.
  std::vector<std::string> labels;
  /// This maps each skeleton to the names of its points.
  std::map<std::string, std::vector<std::string>> skeletons;
  std::vector<CvatImage> images;
  /// Each of these says, for a message, where a polyline, a point or a cuboid is.
  std::vector<std::string> unread_shapes;
  /// Whether a shape has attributes, which are not read.
  bool has_attributes = false;
};

/// Reads only the start of the file.
bool looks_like_cvat(const Path& path);

/// Throws Error for a fault in the whole file, and for CVAT's format for video.
CvatFile read_cvat_file(const Path& path, const Heartbeat& heartbeat);

}  // namespace dlcache
