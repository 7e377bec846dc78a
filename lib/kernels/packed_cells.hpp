// Packs and unpacks the cells of the `packed` codec, which formats/packed.md defines. A cell is 32
// columns of a band of 16 rows. Each of its channels is stored as one block, which is decoded
// without any other.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/pixels.hpp"

namespace dlcache {

inline constexpr std::int64_t kCellWidth = 32;
inline constexpr std::int64_t kCellHeight = 16;

/// A group of eight residuals is stored as their distances from `least`, in `bits` bits each.
struct GroupCode {
  int bits;
  int least;
};

using GroupCodes = std::array<GroupCode, 16>;

/// Neighbouring residuals tend to have the same sign, so narrow widths have ranges that lean either
/// way. That makes photos 4% smaller than centred ranges do. There is no width of 7, so that two
/// neighbouring values always lie within two bytes.
// clang-format off
inline constexpr GroupCodes kByteCodes = {{
    {0, 0},
    {1, -1}, {1, 0},
    {2, -3}, {2, -2}, {2, -1}, {2, 0},
    {3, -6}, {3, -4}, {3, -2},
    {4, -10}, {4, -5},
    {5, -16},
    {6, -40}, {6, -23},
    {8, -128}}};
// clang-format on

/// Every width but 15 has a centred range.
inline constexpr GroupCodes kWordCodes = [] {
  GroupCodes codes = {};
  for (std::size_t code = 1; code < codes.size(); ++code) {
    const int bits = code == 15 ? 16 : static_cast<int>(code);
    codes[code] = {bits, -(1 << (bits - 1))};
  }
  return codes;
}();

/// Returns the size of a block in which nothing shrinks: its seed, its codes and its groups.
constexpr std::size_t max_block_bytes(std::size_t element_bytes) {
  return element_bytes + (kCellHeight * 2) + (kCellHeight * kCellWidth * element_bytes);
}

/// Writes the blocks of `cell` to `out`, and their sizes to `sizes`, which has one for each
/// channel. `out` needs room for blocks of the largest size, and 16 bytes more. Returns the blocks'
/// end.
std::byte* pack_cell(const PixelView& cell, std::span<std::uint16_t> sizes, std::byte* out);

/// Neighbouring cells of one band, and where their pixels go.
struct CellRun {
  /// Nothing outside these bytes is read.
  std::span<const std::byte> chunk;
  /// The first block starts at this offset in `chunk`. The blocks must all lie within it.
  std::size_t offset = 0;
  /// The size of each block, for a whole number of cells.
  std::span<const std::uint16_t> sizes = {};
  std::size_t channels = 1;
  std::size_t element_bytes = 1;
  /// The band has this many rows, of which `rows` are wanted.
  std::int64_t height = kCellHeight;
  Slice rows = {};
  /// The first wanted row goes here. Each cell writes kCellWidth pixels, even at the chunk's edge.
  std::byte* out = nullptr;
  std::int64_t stride = 0;
  /// The bytes that lie this far after each block are prefetched.
  std::size_t lookahead = 0;
};

/// Returns false if a block's size disagrees with its codes.
bool unpack_cells(const CellRun& run);

}  // namespace dlcache
