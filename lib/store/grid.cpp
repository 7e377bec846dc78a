#include "store/grid.hpp"

#include <array>
#include <cstring>
#include <numeric>

#include "kernels/packed_cells.hpp"
#include "store/format.hpp"
#include "store/schema.hpp"

namespace dlcache {
namespace {

constexpr std::size_t kSmallValueBytes = std::size_t{64} << 10U;
constexpr std::int64_t kArrayChunkBytes = std::int64_t{256} << 10U;
/// A 4096 px square of RGB. Kernels read a raw image up to this size in place.
constexpr std::size_t kOrdinaryImageBytes = std::size_t{48} << 20U;
/// A chunk is checked whole, so a larger raw image is cut into bands of rows. A small window then
/// needs only its own bands to be read and checked.
constexpr std::size_t kMaxSingleChunkBytes = std::size_t{8} << 20U;
constexpr std::int64_t kRawBandBytes = std::int64_t{256} << 10U;
/// Smaller tiles waste less on a crop's edges, but each pays for its own entropy tables.
constexpr std::int64_t kCompressedTile = 128;
/// A large 16-bit image is a scene, which is read in windows. Decoding the pixels around one costs
/// more than these tiles' tables do.
constexpr std::int64_t kSceneTile = 64;
constexpr std::int64_t kMinSceneSide = 1025;
constexpr std::int64_t kRawTile = 256;
/// The rows above a crop, and the columns beside it, still cost their entropy decoding. Below this
/// size each tile's tables cost more than cutting those saves.
constexpr std::int64_t kJpegTile = 384;
/// Tiles that start at multiples of this have the blocks that one JPEG of the image would have.
constexpr std::int64_t kJpegBlock = 16;
/// A packed tile is decoded cell by cell, so its size only decides how closely a crop is read from
/// the disk. With this many elements, its index entry and its padding cost a photo 0.5%.
constexpr std::int64_t kPackedTileElements = 24576;
/// The disk reads whole pages, so cutting narrower rows than these would save little.
constexpr std::int64_t kPackedTileWidth = 512;
/// A scene is read in small windows. Its tiles have rows of this many bytes in each channel.
constexpr std::int64_t kPackedSceneRowBytes = 256;
constexpr std::int64_t kPackedSceneTileHeight = 64;

/// The smallest step that cuts `length` into as few pieces as `most` does.
std::int64_t even_step(std::int64_t length, std::int64_t most) {
  return divide_up(length, divide_up(length, most));
}

/// The bands' size is a multiple of the chunk alignment, so that no padding comes between them and
/// the rows can still be read in place.
std::int64_t rows_per_band(std::int64_t row_bytes) {
  constexpr auto kAlignment = static_cast<std::int64_t>(kChunkAlignment);
  return round_up(divide_up(kRawBandBytes, row_bytes),
                  kAlignment / std::gcd(row_bytes, kAlignment));
}

/// Returns the height and width of tiles that consist of whole cells.
std::array<std::int64_t, 2> packed_tile(const Field& field, const Extents& shape) {
  if (std::min(shape[0], shape[1]) >= kMinSceneSide) {
    return {kPackedSceneTileHeight,
            kPackedSceneRowBytes / static_cast<std::int64_t>(size_of(field.dtype))};
  }
  const std::int64_t width = round_up(even_step(shape[1], kPackedTileWidth), kCellWidth);
  const std::int64_t channels = has_channels(field) ? shape[2] : 1;
  return {round_up(divide_up(kPackedTileElements, width * channels), 2 * kCellHeight), width};
}

struct Walk {
  static constexpr std::int64_t kRowsAhead = 4;
  static constexpr std::size_t kPrefetchedBytes = 2048;
  Extents counts, from_steps, to_steps;
  std::size_t run = 0;

  void copy(const std::byte* from, std::byte* to, std::size_t axes) const {
    if (axes == 0) {
      std::memcpy(to, from, run);
      return;
    }
    const std::size_t axis = axes - 1;
    for (std::int64_t i = 0; i < counts[axis]; ++i) {
      // Rows that lie apart defeat the processor's own prefetching.
      for (std::size_t at = 0;
           axis == 0 && i + kRowsAhead < counts[0] && at < std::min(run, kPrefetchedBytes);
           at += 64) {
        __builtin_prefetch(from + ((i + kRowsAhead) * from_steps[0]) + at);
      }
      copy(from + (i * from_steps[axis]), to + (i * to_steps[axis]), axis);
    }
  }
};

}  // namespace

Box whole(const Extents& shape) {
  Box box;
  for (const std::int64_t length : shape) {
    box.push_back({0, length});
  }
  return box;
}

Extents shape_of(const Box& box) {
  Extents shape;
  for (const Slice& slice : box) {
    shape.push_back(slice.size());
  }
  return shape;
}

void copy_overlap(const std::byte* from, const Box& from_box, std::byte* to, const Box& to_box,
                  std::size_t element_bytes) {
  // From the innermost axis out. Axes join one run of bytes while both sides are contiguous.
  Walk walk;
  auto run = static_cast<std::int64_t>(element_bytes);
  std::int64_t from_step = run;
  std::int64_t to_step = run;
  for (std::size_t axis = from_box.size(); axis-- > 0;) {
    const std::int64_t start = std::max(from_box[axis].start, to_box[axis].start);
    const std::int64_t count = std::min(from_box[axis].stop, to_box[axis].stop) - start;
    if (count <= 0) {
      return;
    }
    from += (start - from_box[axis].start) * from_step;
    to += (start - to_box[axis].start) * to_step;
    if (run == from_step && run == to_step) {
      run *= count;
    } else {
      walk.counts.push_back(count);
      walk.from_steps.push_back(from_step);
      walk.to_steps.push_back(to_step);
    }
    from_step *= from_box[axis].size();
    to_step *= to_box[axis].size();
  }
  walk.run = static_cast<std::size_t>(run);
  walk.copy(from, to, walk.counts.size());
}

DecodeRegion decode_region_of(const Box& chunk, const Box& region, std::byte* out,
                              std::size_t element_bytes, std::int64_t row_stride) {
  std::array<Slice, 3> part = {{{}, {}, {0, 1}}};
  std::array<std::int64_t, 3> strides = {};
  auto stride = static_cast<std::int64_t>(element_bytes);
  for (std::size_t axis = chunk.size(); axis-- > 0;) {
    stride = axis == 0 ? row_stride : stride;
    const std::int64_t start = std::max(chunk[axis].start, region[axis].start);
    const std::int64_t stop = std::min(chunk[axis].stop, region[axis].stop);
    part[axis] = {start - chunk[axis].start, stop - chunk[axis].start};
    out += (start - region[axis].start) * stride;
    strides[axis] = stride;
    stride *= region[axis].size();
  }
  return {part[0], part[1], part[2], out, strides[0], strides[1]};
}

std::int64_t Grid::chunks() const {
  std::int64_t count = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    count *= divide_up(shape[axis], chunk[axis]);
  }
  return count;
}

bool is_large(const Field& field, std::size_t bytes) {
  return is_raster(field) || bytes > kSmallValueBytes;
}

Grid choose_grid(const Field& field, const Extents& shape) {
  Grid grid{shape, shape};
  const bool raw = field.codec == Codec::raw;
  if (field.codec == Codec::packed && !field.tile) {
    const auto tile = packed_tile(field, shape);
    for (const std::size_t axis : {0U, 1U}) {
      grid.chunk[axis] = std::min(tile[axis], shape[axis]);
    }
    return grid;
  }
  const bool deep_scene = has_channels(field) && !raw && size_of(field.dtype) == 2 &&
                          std::min(shape[0], shape[1]) >= kMinSceneSide;
  if (field.tile || deep_scene) {
    for (const std::size_t axis : {0U, 1U}) {
      grid.chunk[axis] = std::min<std::int64_t>(field.tile.value_or(kSceneTile), shape[axis]);
    }
    return grid;
  }
  if (field.codec == Codec::jpeg) {
    for (const std::size_t axis : {0U, 1U}) {
      const std::int64_t blocks = divide_up(even_step(shape[axis], kJpegTile), kJpegBlock);
      grid.chunk[axis] = std::min(blocks * kJpegBlock, shape[axis]);
    }
    return grid;
  }
  if (is_raster(field)) {
    const std::size_t bytes = byte_size(field.dtype, shape);
    if (!raw || bytes > kOrdinaryImageBytes) {
      // A thin image gets longer tiles of the same area.
      const std::int64_t side = raw ? kRawTile : kCompressedTile;
      for (const std::size_t axis : {0U, 1U}) {
        grid.chunk[axis] = even_step(shape[axis], side * side / std::min(side, shape[1 - axis]));
      }
    } else if (bytes > kMaxSingleChunkBytes) {
      grid.chunk[0] =
          std::min(rows_per_band(static_cast<std::int64_t>(bytes) / shape[0]), shape[0]);
    }
    return grid;
  }
  std::int64_t room = kArrayChunkBytes / static_cast<std::int64_t>(size_of(field.dtype));
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    grid.chunk[axis] = even_step(shape[axis], std::max<std::int64_t>(room, 1));
    room /= shape[axis];
  }
  return grid;
}

}  // namespace dlcache
