// A CocoFile holds one COCO JSON file, which is read one image, category or annotation at a time.
#pragma once

#include "sources/source.hpp"

namespace dlcache {

/// An entry of the file's `categories`.
struct CocoCategory {
  std::string name;
  std::vector<std::string> keypoints;

  bool operator==(const CocoCategory&) const = default;
};

/// An entry of the file's `annotations`. A run-length mask is kept in `runs` until it is traced.
struct CocoAnnotation {
  /// Its category is the id in the file, and its tag says whether it is a crowd.
  Instance instance;
  /// If this is false, the box is computed from the polygons or the keypoints.
  bool has_box = false;
  /// Whether its `area` is the one that `bbox` would have if it gave two corners.
  bool area_fits_corners = false;
  std::int32_t short_polygons = 0;
  FrameSize runs_size;
  std::vector<std::uint32_t> runs;
};

/// An entry of the file's `images`, with the annotations that refer to it.
struct CocoImage {
  /// The name is empty if annotations refer to an id that no image has.
  std::string name;
  FrameSize size;
  std::vector<CocoAnnotation> annotations;
  /// This has the id of the first unreadable annotation and the reason, or is empty.
  std::string problem;
};

struct CocoFile {
  std::map<std::int64_t, CocoCategory> categories;
  /// The keys are the images' ids as text, since some programs write ids that are not numbers.
  std::map<std::string, CocoImage> images;
  std::int64_t annotations = 0;
};

/// Throws Error for bad syntax, and for a bad image or category entry.
CocoFile read_coco_file(const Path& path, const Heartbeat& heartbeat);

}  // namespace dlcache
