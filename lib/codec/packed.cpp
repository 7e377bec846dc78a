// The fast lossless codec for images and masks: residuals, packed at a width for each eight. A
// chunk is the sizes of its blocks and then the blocks, or else its elements if that is no larger.
#include <algorithm>
#include <numeric>
#include <utility>

#include "base/arrays.hpp"
#include "base/per_thread.hpp"
#include "codec/codec.hpp"
#include "kernels/packed_cells.hpp"

namespace dlcache {
namespace {

/// Returns a chunk's pixels as they would lie at `data` without compression.
PixelView plain_pixels(const ChunkLayout& layout, const std::byte* data) {
  const auto shape = layout.shape;
  PixelView view = {data, layout.dtype, shape[0], shape[1], shape.size() > 2 ? shape[2] : 1};
  view.stride = view.width * view.pixel_bytes();
  return view;
}

std::size_t blocks_in_band(const PixelView& chunk) {
  return static_cast<std::size_t>(divide_up(chunk.width, kCellWidth) * chunk.channels);
}

std::size_t blocks_in_chunk(const PixelView& chunk) {
  return blocks_in_band(chunk) * static_cast<std::size_t>(divide_up(chunk.height, kCellHeight));
}

void encode_packed(const ChunkLayout& layout, Bytes values, std::vector<std::byte>& out) {
  const PixelView chunk = plain_pixels(layout, values.data());
  const auto channels = static_cast<std::size_t>(chunk.channels);
  std::vector<std::uint16_t> sizes(blocks_in_chunk(chunk));
  const Bytes table = std::as_bytes(std::span(sizes));
  // Packing stops once it has saved nothing, which is at most one cell too late.
  auto& blocks = per_thread<std::vector<std::byte>, struct PackedBlocks>();
  blocks.resize(std::max(blocks.size(),
                         values.size() + (channels * max_block_bytes(size_of(layout.dtype))) + 16));
  std::size_t used = 0;
  const auto shrinks = [&] { return table.size() + used < values.size(); };
  std::uint16_t* size = sizes.data();
  for (std::int64_t y = 0; y < chunk.height; y += kCellHeight) {
    for (std::int64_t x = 0; x < chunk.width && shrinks(); x += kCellWidth, size += channels) {
      const PixelView cell = chunk.crop({y, std::min(y + kCellHeight, chunk.height)},
                                        {x, std::min(x + kCellWidth, chunk.width)});
      used = static_cast<std::size_t>(pack_cell(cell, {size, channels}, &blocks[used]) -
                                      blocks.data());
    }
  }
  if (shrinks()) {
    out.insert(out.end(), table.begin(), table.end());
    values = Bytes(blocks).first(used);
  }
  out.insert(out.end(), values.begin(), values.end());
}

/// Copies the region's channels of `pixels` to `out`, which has the region's strides.
void copy_channels(const PixelView& pixels, const DecodeRegion& region, std::byte* out) {
  const auto element = static_cast<std::int64_t>(size_of(pixels.dtype));
  const std::int64_t wanted = region.channels.size() * element;
  const bool dense = wanted == pixels.pixel_bytes() && wanted == region.pixel_stride;
  const std::int64_t runs = dense ? 1 : pixels.width;
  for (std::int64_t y = 0; y < pixels.height; ++y, out += region.row_stride) {
    const std::byte* row = pixels.row<std::byte>(y) + (region.channels.start * element);
    for (std::int64_t x = 0; x < runs; ++x) {
      std::copy_n(row + (x * pixels.pixel_bytes()), wanted * pixels.width / runs,
                  out + (x * region.pixel_stride));
    }
  }
}

/// Writes whole cells into scratch memory, and copies the region's part of them to `run.out`.
bool unpack_and_trim(CellRun run, const PixelView& chunk, const DecodeRegion& region) {
  const auto cells = static_cast<std::int64_t>(run.sizes.size() / run.channels);
  run.stride = cells * kCellWidth * chunk.pixel_bytes();
  auto& memory = per_thread<std::vector<std::byte>, struct WholeCells>();
  memory.resize(std::max(memory.size(), static_cast<std::size_t>(run.stride * run.rows.size())));
  std::byte* const out = std::exchange(run.out, memory.data());
  if (!unpack_cells(run)) {
    return false;
  }
  const std::byte* first =
      memory.data() + (region.columns.start % kCellWidth * chunk.pixel_bytes());
  copy_channels(
      {first, chunk.dtype, run.rows.size(), region.columns.size(), chunk.channels, run.stride},
      region, out);
  return true;
}

std::size_t total_size(std::span<const std::uint16_t> sizes) {
  // Sums of 32 bits vectorise well, and this many cannot overflow them.
  constexpr std::size_t kAtOnce = 65536;
  std::size_t total = 0;
  for (std::size_t at = 0; at < sizes.size(); at += kAtOnce) {
    const auto part = sizes.subspan(at, std::min(kAtOnce, sizes.size() - at));
    total += std::accumulate(part.begin(), part.end(), std::uint32_t{0});
  }
  return total;
}

/// Decodes a region of a chunk whose block `sizes` are known to add up. With `whole_cells`, each
/// cell goes straight to its place.
bool unpack_bands(const PixelView& chunk, Bytes stored, std::span<const std::uint16_t> sizes,
                  const DecodeRegion& region, bool whole_cells) {
  const auto channels = static_cast<std::size_t>(chunk.channels);
  const std::size_t in_band = blocks_in_band(chunk);
  const auto first = static_cast<std::size_t>(region.columns.start / kCellWidth) * channels;
  const auto stop = static_cast<std::size_t>(divide_up(region.columns.stop, kCellWidth)) * channels;
  const std::int64_t margin = whole_cells ? region.columns.start % kCellWidth : 0;
  std::int64_t top = region.rows.start - (region.rows.start % kCellHeight);
  std::size_t band = static_cast<std::size_t>(top / kCellHeight) * in_band;
  std::size_t band_offset = sizes.size_bytes() + total_size(sizes.first(band));
  for (; top < region.rows.stop; top += kCellHeight, band += in_band) {
    const std::int64_t height = std::min(kCellHeight, chunk.height - top);
    const Slice rows = {std::max<std::int64_t>(region.rows.start - top, 0),
                        std::min(region.rows.stop - top, height)};
    const std::int64_t done = top + rows.start - region.rows.start;
    // The same cells of the next band lie about one band further on, often in the next chunk.
    const std::size_t band_bytes = total_size(sizes.subspan(band, in_band));
    const CellRun run = {
        .chunk = stored,
        .offset = band_offset + total_size(sizes.subspan(band, first)),
        .sizes = sizes.subspan(band + first, stop - first),
        .channels = channels,
        .element_bytes = size_of(chunk.dtype),
        .height = height,
        .rows = rows,
        .out = region.out + (done * region.row_stride) - (margin * region.pixel_stride),
        .stride = region.row_stride,
        .lookahead = band_bytes};
    if (!(whole_cells ? unpack_cells(run) : unpack_and_trim(run, chunk, region))) {
      return false;
    }
    band_offset += band_bytes;
  }
  return true;
}

bool decode_packed_region(const ChunkLayout& layout, Bytes stored, const DecodeRegion& region) {
  const PixelView chunk = plain_pixels(layout, stored.data());
  if (std::ssize(stored) == chunk.height * chunk.stride) {
    copy_channels(chunk.crop(region.rows, region.columns), region, region.out);
    return true;
  }
  if (stored.size() / sizeof(std::uint16_t) < blocks_in_chunk(chunk)) {
    return false;
  }
  const std::span sizes(reinterpret_cast<const std::uint16_t*>(stored.data()),
                        blocks_in_chunk(chunk));
  if (sizes.size_bytes() + total_size(sizes) != stored.size()) {
    return false;
  }
  const auto unpack = [&](Slice columns, bool whole_cells) {
    DecodeRegion part = region;
    part.columns = columns;
    part.out += (columns.start - region.columns.start) * region.pixel_stride;
    return columns.size() == 0 || unpack_bands(chunk, stored, sizes, part, whole_cells);
  };
  static_assert(kCellWidth <= kDecodeMargin);
  const auto [start, stop] = region.columns;
  const bool dense =
      region.channels.size() == chunk.channels && region.pixel_stride == chunk.pixel_bytes();
  const Slice inner = {round_up(start, kCellWidth), stop - (stop % kCellWidth)};
  if (!dense || region.has_margins || inner.size() <= 0) {
    return unpack(region.columns, dense && region.has_margins);
  }
  return unpack(inner, true) && unpack({start, inner.start}, false) &&
         unpack({inner.stop, stop}, false);
}

bool decode_packed_chunk(const ChunkLayout& layout, Bytes stored, std::span<std::byte> values) {
  if (layout.shape.size() < 2) {
    return false;
  }
  const PixelView chunk = plain_pixels(layout, nullptr);
  return std::ssize(values) == chunk.height * chunk.stride &&
         decode_packed_region(layout, stored,
                              {{0, chunk.height},
                               {0, chunk.width},
                               {0, chunk.channels},
                               values.data(),
                               chunk.stride,
                               chunk.pixel_bytes()});
}

bool packed_holds(const Field& field) {
  return (field.kind == Kind::image || field.kind == Kind::mask || field.kind == Kind::dense) &&
         size_of(field.dtype) <= 2;
}

}  // namespace

CodecType packed_codec() {
  return {.summary = "lossless, a little over half the size, and nearly as fast as raw",
          .encode = encode_packed,
          .decode = decode_packed_chunk,
          .decode_region = decode_packed_region,
          .holds = packed_holds,
          .holds_only = "images, masks and dense fields of 8 or 16 bits"};
}

}  // namespace dlcache
