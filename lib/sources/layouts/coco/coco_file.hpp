// One COCO JSON file, read one image, category or annotation at a time.
#pragma once

#include "sources/source.hpp"

namespace dlcache {

struct CocoCategory {
  std::string name;
  std::vector<std::string> keypoints;

  bool operator==(const CocoCategory&) const = default;
};

struct CocoAnnotation {
  /// Its category is the file's id, and its tag says whether it is a crowd.
  Instance instance;
  /// Without one, the box is the extent of the rest.
  bool has_box = false;
  /// Whether its `area` is the one that `bbox` would have if it gave two corners.
  bool area_fits_corners = false;
  std::int32_t short_polygons = 0;
  FrameSize runs_size;
  std::vector<std::uint32_t> runs;
};

struct CocoImage {
  /// Empty if only annotations name its id.
  std::string name;
  FrameSize size;
  std::vector<CocoAnnotation> annotations;
  /// The first annotation that cannot be read: its id, and why.
  std::string problem;
};

struct CocoFile {
  std::map<std::int64_t, CocoCategory> categories;
  /// By id, as text, since some tools write other ids than numbers.
  std::map<std::string, CocoImage> images;
  std::int64_t annotations = 0;
};

/// Throws Error for bad syntax, and for a bad image or category entry.
CocoFile read_coco_file(const Path& path, const Tick& tick);

}  // namespace dlcache
