// One YOLO label file.
#pragma once

#include "base/file.hpp"
#include "sources/annotations.hpp"

namespace dlcache {

inline constexpr std::int64_t kMaxYoloClasses = 1'000'000;

/// What is known of a dataset's rows.
struct YoloRules {
  std::int64_t classes = 0;
  std::size_t keypoints = 0;
  /// Numbers for each keypoint: 2, or 3 with its visibility.
  std::size_t keypoint_size = 0;
  /// The dataset was written by a tool that also writes polygons of one or two points.
  bool short_polygons = false;
};

/// Throws Error with the file and the line.
Annotations read_yolo_rows(const Path& file, const YoloRules& rules, FrameSize size);

enum class TextKind : std::uint8_t { empty, other, pixels, yolo };

/// By the file's first rows, most of which must be a class and fractions for `yolo`, or a class and
/// four larger numbers for `pixels`.
TextKind kind_of_text(const Path& file);

/// Counts the kinds of rows in a dataset's label files.
struct RowCounts {
  /// A bad file or row is passed over here, and reported when its image is compiled.
  void add(const Path& file);

  std::int64_t highest_class = 0;
  std::int64_t rows = 0;
  /// Rows in pixels or with a confidence, and a file that has one.
  std::int64_t foreign_rows = 0;
  Path example;
  std::int64_t single_points = 0;
  /// Rows that are long enough for a polygon.
  std::int64_t long_rows = 0;
  /// How many numbers every row has, or 0 if they differ.
  std::size_t columns = 0;
  /// Rows that go on after a box with x, y and a visibility, and with x and y inside that box.
  std::int64_t like_triples = 0;
  std::int64_t like_pairs = 0;
};

}  // namespace dlcache
