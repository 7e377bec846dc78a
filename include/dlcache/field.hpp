// A Field describes one named value that every sample of a cache has. All types here are values.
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
  target,
  dense
};

/// How a field is stored. `raw` is read in place and is the fastest. `packed` is lossless and
/// nearly as fast. It stores photos in a little over half the space, and supports only images,
/// masks and dense fields of 8 or 16 bits. `zstd` is lossless, a little smaller and several times
/// slower. `jpeg` is lossy and stores photos in about a tenth of the space. It supports only uint8
/// images with 1 or 3 channels.
enum class Codec : std::uint8_t { raw, packed, zstd, jpeg };

/// In a field's shape, this marks an axis whose length differs between samples.
inline constexpr std::int64_t kRagged = -1;

struct Field {
  std::string name;
  Kind kind = Kind::array;
  DType dtype = DType::uint8;
  /// This is the shape of one sample's value. It has at most eight axes.
  Shape shape;
  /// If true, the first axis counts the sample's instances. All such fields agree on that count.
  bool per_instance = false;
  /// If this is unset, images, masks, dense fields, arrays and bytes use the writer's codec. The
  /// rest are raw.
  std::optional<Codec> codec = std::nullopt;
  /// The quality is from 1 to 100, and needs `Codec::jpeg`. It defaults to the writer's.
  std::optional<int> quality = std::nullopt;
  /// Stores an image, a mask or a dense field in square tiles with this side, from 16 to 4096
  /// pixels, so that reading a window reads only the tiles that it overlaps. If it is unset, the
  /// writer chooses from the codec and the value's size.
  std::optional<int> tile = std::nullopt;

  bool operator==(const Field&) const = default;
};

/// These functions create a field of each kind. Coordinates are in stored pixels: pixel i covers
/// [i, i + 1).
namespace fields {

/// An image is H×W×C, upright and in RGB order. Its dtype is uint8, uint16, int16 or float32.
Field image(std::string name, DType dtype = DType::uint8, std::int64_t channels = 3);

/// A mask holds H×W class or instance numbers. Its dtype is uint8, uint16, int16 or int32.
Field mask(std::string name, DType dtype = DType::uint8);

/// A dense field, such as a depth map, is H×W×C in any dtype that an image can have. Geometric
/// transforms move its values without interpolating, and no other transform changes them.
Field dense(std::string name, DType dtype = DType::float32, std::int64_t channels = 1);

/// A label is an int64 class index, for the sample or for each instance. -1 means unlabelled.
Field label(std::string name, bool per_instance = false);

/// A target holds float32 values for a model to predict, which MixUp and CutMix mix. It is one
/// number if `shape` is empty, or else a vector of fixed length, such as a 0 or 1 for each class.
/// NaN means unlabelled.
Field target(std::string name, Shape shape = {});

/// Boxes are N×4 float32, with x1, y1, x2 and y2 for each instance.
Field boxes(std::string name);

/// Keypoints are `leading`×3 float32, with x, y and visibility for each point.
Field keypoints(std::string name, Shape leading = {kRagged, kRagged}, bool per_instance = true);

/// Polygons are P×4 float32, with one row for each vertex: x, y, the number of its instance, and
/// the number of its ring within that instance.
Field polygons(std::string name);

Field array(std::string name, DType dtype, Shape shape, bool per_instance = false);

/// Text is stored as UTF-8.
Field text(std::string name);

Field bytes(std::string name);

}  // namespace fields
}  // namespace dlcache
