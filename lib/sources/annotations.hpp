// Annotations holds the labelled objects of one image. Coordinates are in pixels of the frame that
// was labelled, and pixel i covers [i, i + 1).
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/names.hpp"

namespace dlcache {

inline constexpr std::size_t kMaxKeypoints = 1024;

/// The size of an image in pixels, or zeros if it is unknown.
struct FrameSize {
  int width = 0;
  int height = 0;

  bool operator==(const FrameSize&) const = default;
};

/// A point in an image.
struct Position {
  float x = 0;
  float y = 0;

  auto operator<=>(const Position&) const = default;
};

using Ring = std::vector<Position>;

/// A keypoint. Its position and visibility are all zero if it is absent.
struct SourceKeypoint {
  Position at;
  float visibility = 0;

  auto operator<=>(const SourceKeypoint&) const = default;
};

/// A box, given by its top left and bottom right corners.
struct BoxCorners {
  Position low;
  Position high;

  [[nodiscard]] bool empty() const { return low.x >= high.x || low.y >= high.y; }
  auto operator<=>(const BoxCorners&) const = default;
};

/// One annotated object. Its `rings` are the polygons of its outline.
struct Instance {
  /// This line number or id follows `Annotations::place` in messages.
  std::string origin;
  std::int64_t category = 0;
  /// This is its value in the field that `SourceFields::add_tag` declares, such as "crowd".
  std::int64_t tag = 0;
  BoxCorners box;
  /// The list may be shorter than the field, and the remaining keypoints are then absent.
  std::vector<SourceKeypoint> keypoints;
  std::vector<Ring> rings;
};

/// A way in which stored labels differ from the source's.
enum class Change : std::uint8_t {
  boxes_clipped,
  empty_boxes_left_out,
  repeated_rows_left_out,
  outside_keypoints_left_out,
  short_polygons_left_out,
};

template <>
struct Names<Change> {
  static constexpr std::array kAll = {
      "boxes_clipped",           "empty_boxes_left_out",
      "repeated_rows_left_out",  "outside_keypoints_left_out",
      "short_polygons_left_out",
  };
};

struct Annotations {
  /// This starts a message about an instance, as in `"a.txt", line`.
  std::string place;
  /// Whether the layout has checked the coordinates' range itself, so that the compiler need not.
  bool range_checked = false;
  std::vector<Instance> instances;
  std::vector<SourceKeypoint> unique_keypoints;
  std::map<Change, std::int64_t> changes;
};

/// Returns the bounding box of the polygons, or else of the visible keypoints, or an empty box.
BoxCorners extent_of(const Instance& instance);

/// Returns the index of each name's mirror twin, such as "left_ear" for "right_ear". The result is
/// empty if no names pair up, or if a name has a side but not exactly one twin.
std::vector<std::int64_t> mirror_twins(std::span<const std::string> names);

}  // namespace dlcache
