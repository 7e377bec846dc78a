// What a cache's samples are made of. Plain values.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "dlcache/array.hpp"

namespace dlcache {

/// Tells transforms what to do with a field.
enum class Kind : std::uint8_t {
  image,
  mask,
  label,
  boxes,
  keypoints,
  polygons,
  array,
  text,
  bytes,
  target
};

/// `raw` is read in place and is the fastest. `zstd` is lossless, and about half the size on
/// photos. `jpeg` is lossy and about a tenth, and holds only uint8 images with 1 or 3 channels.
enum class Codec : std::uint8_t { raw, zstd, jpeg };

/// In a field's shape: an axis whose length differs between samples.
inline constexpr std::int64_t kRagged = -1;

struct Field {
  std::string name;
  Kind kind = Kind::array;
  DType dtype = DType::uint8;
  /// The shape of one sample's value, with at most eight axes.
  Shape shape;
  /// The first axis counts the sample's instances, and is as long in every field that sets this.
  bool per_instance = false;
  /// Unset, images, masks, arrays and bytes take the writer's codec, and the rest are raw.
  std::optional<Codec> codec = std::nullopt;
  /// From 1 to 100, and only with `Codec::jpeg`. Unset, it is the writer's.
  std::optional<int> quality = std::nullopt;
  /// Cuts an image or a mask into squares of this side, from 16 to 4096, so that a window reads
  /// only those that it touches. Unset, the codec and the value's size decide.
  std::optional<int> tile = std::nullopt;

  bool operator==(const Field&) const = default;
};

/// Coordinates are pixels of the stored image, where pixel i covers [i, i + 1).
namespace fields {

/// H×W×C, upright, in RGB order; uint8, uint16, int16 or float32.
Field image(std::string name, DType dtype = DType::uint8, std::int64_t channels = 3);

/// H×W class or instance numbers; uint8, uint16, int16 or int32.
Field mask(std::string name, DType dtype = DType::uint8);

/// An int64 class index, or one for each instance; -1 means unlabelled.
Field label(std::string name, bool per_instance = false);

/// float32 values that a model predicts and that MixUp and CutMix mix: one number if `shape` is
/// empty, or a vector of fixed length, such as a 0 or 1 for each class. NaN means unlabelled.
Field target(std::string name, Shape shape = {});

/// N×4 float32: x1, y1, x2, y2 for each instance.
Field boxes(std::string name);

/// `leading`×3 float32: x, y, visibility.
Field keypoints(std::string name, Shape leading = {kRagged, kRagged}, bool per_instance = true);

/// P×4 float32, one row for each vertex: x, y, its instance, and its ring within that instance.
Field polygons(std::string name);

Field array(std::string name, DType dtype, Shape shape, bool per_instance = false);

/// UTF-8.
Field text(std::string name);

Field bytes(std::string name);

}  // namespace fields
}  // namespace dlcache
