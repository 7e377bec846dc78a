// Reads one YOLO label file.
#pragma once

#include "base/file.hpp"
#include "sources/annotations.hpp"

namespace dlcache {

inline constexpr std::int64_t kMaxYoloClasses = 1'000'000;

/// What the rows of a dataset's label files are expected to hold.
struct YoloRules {
  std::int64_t classes = 0;
  std::size_t keypoints = 0;
  /// Each keypoint has this many numbers: 2, or 3 with its visibility.
  std::size_t keypoint_size = 0;
  /// Whether the program that wrote the dataset also writes polygons of one or two points.
  bool short_polygons = false;
};

/// Throws Error with the file and the line.
Annotations read_yolo_rows(const Path& file, const YoloRules& rules, FrameSize size);

/// What a text file holds: nothing, other text, boxes in pixels, or YOLO's rows.
enum class TextKind : std::uint8_t { empty, other, pixels, yolo };

/// Classifies a file by its first rows. For `yolo`, at least half are a class and fractions. For
/// `pixels`, all are a class and four larger numbers.
TextKind kind_of_text(const Path& file);

/// Counts the kinds of rows in a dataset's label files.
struct RowCounts {
  /// A bad file or row is passed over here, and reported when its image is compiled.
  void add(const Path& file);

  std::int64_t highest_class = 0;
  std::int64_t rows = 0;
  /// This counts the rows in pixels or with a confidence. `example` is a file that has one.
  std::int64_t foreign_rows = 0;
  Path example;
  std::int64_t single_points = 0;
  /// This counts the rows that are long enough for a polygon.
  std::int64_t long_rows = 0;
  /// Every row has this many numbers. It is 0 if the rows differ.
  std::size_t columns = 0;
  /// These count rows whose box is followed by (x, y, visibility) triples, or by points inside it.
  std::int64_t like_triples = 0;
  std::int64_t like_pairs = 0;
};

}  // namespace dlcache
