// The transforms that filter labels, or turn them into training targets.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dlcache/transforms/options.hpp"

namespace dlcache::transforms {

/// Drops the instances whose boxes do not meet these limits.
struct SanitizeBoundingBoxes {
  double min_size = 1;
  double min_area = 1;
  /// Visibility is the fraction of a box's area that has survived cropping since the sample was
  /// loaded, or since the last Mosaic.
  double min_visibility = 0;
  /// If set, this replaces `min_visibility` for an instance that has a polygon.
  std::optional<double> min_polygon_visibility = std::nullopt;
  std::optional<double> max_aspect_ratio = std::nullopt;
};

/// A box is described by two corners, by its top left corner and size, or by its centre and size.
enum class BoundingBoxFormat : std::uint8_t { xyxy, xywh, cxcywh };

/// Sets the format of a batch's boxes. It runs last, wherever it is in the list.
struct ConvertBoundingBoxFormat {
  BoundingBoxFormat format = BoundingBoxFormat::xyxy;
  /// Divides by the width and height of each box's own image, not counting PadBatch's padding.
  bool normalize = false;
};

/// Stacks per-instance fields as B×count×..., and adds "instance_counts". The padding is 0, or -1
/// for labels. This transform runs last, wherever it is in the list.
struct PadInstances {
  std::int64_t count = 0;
  /// Drops a sample's later instances if it has too many, which is otherwise an error.
  bool truncate = false;
  /// If true, an instance whose box leaves the image keeps its row, with an empty box.
  bool keep_lost = false;
};

/// Adds "instance_masks", a uint8 plane for each instance. It runs last, wherever it is listed.
struct RenderPolygons {
  /// Each cell of a mask covers this many pixels along a side.
  std::int64_t stride = 1;
  /// Adds "instance_map" instead: one int32 plane of instance numbers from 1, the smallest on top.
  bool merged = false;
  /// A cell also counts if the polygon is this many pixels above, below or beside its centre.
  double margin = 0;
};

/// The kind of target that RenderKeypoints renders. docs/reference/transforms.md describes each.
enum class MapStyle : std::uint8_t { gaussian, plateau, dekr, limbs };

/// Adds DeepLabCut's training targets as float32 planes: "heatmaps", "heatmap_weights", "vectors"
/// and "vector_weights", or those that the style has. It runs last, wherever it is listed.
struct RenderKeypoints {
  MapStyle style = MapStyle::gaussian;
  /// Each cell of a plane covers this many pixels along a side.
  double stride = 4;
  /// A point's targets reach this many pixels. For `limbs`, this is half a limb's width.
  double radius = 17;
  /// Sets the planes' size in cells. By default, they are just large enough to cover the image.
  Size size = {};
  std::string keypoints = "keypoints";
  /// This is put before the name of each added array.
  std::string prefix = {};
  /// This is the weight of a heatmap that has a hidden point. For `dekr`, it is the weight of the
  /// cells that are far from any point.
  std::optional<double> background = std::nullopt;
  /// If set, "vectors" holds the offsets from cells to points, in pixels multiplied by this.
  std::optional<double> vector_scale = std::nullopt;
  /// Names a per-instance label field. Each identity then gets a heatmap, instead of each point.
  std::optional<std::string> identities = std::nullopt;
  /// Lists the pairs of keypoints that the style `limbs` connects.
  std::vector<std::array<std::int64_t, 2>> limbs = {};
};

}  // namespace dlcache::transforms
