// What a layout says is in one image, in the pixels of the frame that was labelled. Pixel i covers
// [i, i + 1).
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

struct FrameSize {
  int width = 0;
  int height = 0;

  bool operator==(const FrameSize&) const = default;
};

struct Position {
  float x = 0;
  float y = 0;

  auto operator<=>(const Position&) const = default;
};

using Ring = std::vector<Position>;

/// All zero where it is absent.
struct Landmark {
  Position at;
  float visibility = 0;

  auto operator<=>(const Landmark&) const = default;
};

struct Corners {
  Position low;
  Position high;

  [[nodiscard]] bool empty() const { return low.x >= high.x || low.y >= high.y; }
  auto operator<=>(const Corners&) const = default;
};

struct Instance {
  /// What completes `Annotations::place`: a line's number, or an id.
  std::string origin;
  std::int64_t category = 0;
  /// Its value in the layout's own per-instance field.
  std::int64_t tag = 0;
  Corners box;
  /// Those past the end are absent.
  std::vector<Landmark> keypoints;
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
  /// For messages, such as `"a.txt", line`.
  std::string place;
  /// The layout has checked the coordinates' range by a rule of its own.
  bool range_checked = false;
  std::vector<Instance> instances;
  std::vector<Landmark> unique_keypoints;
  std::map<Change, std::int64_t> changes;
};

/// Of every vertex, or if there is none, of the keypoints that are present. Empty without either.
Corners extent_of(const Instance& instance);

/// For each name the index of its mirror twin, such as "left_ear" and "right_ear", or "pawL" and
/// "pawR". Empty if no names pair up, or if one has a side but not exactly one twin.
std::vector<std::int64_t> mirror_twins(std::span<const std::string> names);

}  // namespace dlcache
