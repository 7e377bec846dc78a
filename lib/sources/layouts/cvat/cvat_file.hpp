// One file in CVAT's XML format for images.
#pragma once

#include "sources/source.hpp"

namespace dlcache {

struct CvatImage {
  std::string name;
  /// Its own or its task's. Empty without one.
  std::string subset;
  FrameSize size;
  /// Their categories are unset, and their tags say whether they are occluded.
  std::vector<Instance> instances;
  /// Each instance's label.
  std::vector<std::string> labels;
  /// The label of the whole image, or empty.
  std::string tag;
  /// The first shape that cannot be read: its line, and why.
  std::string problem;
};

struct CvatFile {
  /// In the order of <meta>, without the points of skeletons.
  std::vector<std::string> labels;
  /// The names of each skeleton's points.
  std::map<std::string, std::vector<std::string>> skeletons;
  std::vector<CvatImage> images;
  /// Whether a shape has attributes, which are not read.
  /// Where the polylines, points and cuboids are, in words.
  std::vector<std::string> unread_shapes;
  bool has_attributes = false;
};

/// It reads only the file's start.
bool looks_like_cvat(const Path& path);

/// Throws Error for a fault in the whole file, and for CVAT's format for video.
CvatFile read_cvat_file(const Path& path, const Tick& tick);

}  // namespace dlcache
