// A Column reads one field's values from one shard file, using the file's index in place. Any
// thread may use these types. Every number from the file is checked before it is used.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "store/format.hpp"
#include "store/grid.hpp"
#include "store/group_cache.hpp"
#include "store/reads.hpp"
#include "store/renumbering.hpp"

namespace dlcache {

/// A column's part of a shard file's index.
struct ColumnIndex {
  /// If all values are small and of one size, a row group has this many rows. Otherwise this is 0,
  /// and `entries` locates each value.
  std::uint64_t group_rows = 0;
  std::span<const Chunk> chunks;
  std::span<const std::uint64_t> chunk_shapes;
  std::span<const std::uint64_t> entries;
};

/// The state that all columns of a file share. It must outlive them.
struct ColumnFile {
  Pages* pages = nullptr;
  /// The chunks end, and the index starts, at this offset in the file.
  std::uint64_t chunks_end = 0;
  /// If false, reading does not check raw chunks against their checksums.
  bool check_raw = true;
  GroupCache* groups = nullptr;
};

class Column;

/// Refers to one sample's value in a column. A large value has its own chunks, and a small one lies
/// in a row group. It is valid while its cache is open and any Reads that it was given exists.
class StoredValue {
 public:
  [[nodiscard]] const Extents& shape() const {
    const Extents* renumbered = renumbering_ != nullptr ? renumbering_->shape() : nullptr;
    return renumbered != nullptr ? *renumbered : grid_.shape;
  }

  /// Returns this value as it reads with `renumbering`, which must outlive it. With null, that is
  /// as it is stored. A renumbered value is neither read in place nor decoded by region.
  [[nodiscard]] StoredValue with(const Renumbering* renumbering) const {
    StoredValue value = *this;
    value.renumbering_ = renumbering;
    return value;
  }

  /// A small value's grid has no chunk shape.
  [[nodiscard]] const Grid& grid() const { return grid_; }

  /// Returns a large value's chunks in the order of its grid. Their offsets are not checked.
  [[nodiscard]] std::span<const Chunk> chunks() const;

  /// Copies `region`, which must lie within the shape, to `out` in C order.
  void read(const Box& region, std::byte* out) const;

  /// Returns whether the value's codec can decode a part of a chunk.
  [[nodiscard]] bool decodes_regions() const;

  /// Works like `read` for a value that `decodes_regions`, with rows `row_stride` bytes apart. It
  /// is quicker with `has_margins`, which lets it overwrite kDecodeMargin pixels on each side of a
  /// row.
  void decode_region(const Box& region, std::byte* out, std::int64_t row_stride,
                     bool has_margins) const;

  /// Returns a pointer to these rows of a large value, without copying. Returns null if they are
  /// compressed or not contiguous in the file, as with tiles.
  [[nodiscard]] const std::byte* in_place(Slice rows) const;

  /// Adds what `read(region)` needs to the value's Reads, if it has any.
  void read_ahead(const Box& region) const;

  /// Throws Error unless every chunk of the value matches its checksum.
  void check() const;

 private:
  friend class Column;

  /// Returns the byte range of `rows` within the raw chunk that holds `box`.
  [[nodiscard]] Slice bytes_of(std::uint64_t number, const Box& box, Slice rows) const;
  void read_small(const Box& region, std::byte* out) const;

  const Column* column_ = nullptr;
  Reads* reads_ = nullptr;
  const Renumbering* renumbering_ = nullptr;
  Grid grid_;
  std::size_t bytes_ = 0;
  std::uint64_t chunk_ = 0;
  /// A small value starts at this offset in its decoded row group.
  std::uint64_t offset_ = 0;
};

class Column {
 public:
  /// `field` and `file` must outlive the column.
  Column(const Field& field, const ColumnFile& file, const ColumnIndex& index, std::uint64_t rows);

  /// Without `reads`, or if the column is light (see `light_`), the value is read from the mapping.
  [[nodiscard]] StoredValue value(std::int64_t row, Reads* reads = nullptr) const;

  /// Returns a pointer to a row's value if it is raw and in a group of equal rows, or else null. It
  /// gives the same bytes as reading `value(row, reads)`, at far less cost.
  [[nodiscard]] const std::byte* plain_row(std::int64_t row, std::size_t bytes,
                                           const Reads* reads) const;

  /// Returns true if no value needs reading ahead, because the column is light or fully loaded.
  [[nodiscard]] bool is_resident() const;

  /// Starts bringing a light column into the page cache.
  void read_ahead_if_light() const;

  [[nodiscard]] std::span<const Chunk> chunks() const { return index_.chunks; }

 private:
  friend class StoredValue;
  enum class State : std::uint8_t { unchecked, sound, damaged };

  void require(bool holds, std::string_view what) const;
  void place(StoredValue& value, std::uint64_t row) const;
  /// Returns a chunk's byte range in the file.
  [[nodiscard]] Slice locate(std::uint64_t number) const;
  [[nodiscard]] Bytes fetch(Slice range, const Reads* reads) const;
  /// Returns false once the chunk has passed its check, and for raw pixels that are not verified.
  [[nodiscard]] bool needs_check(std::uint64_t number) const;
  void check(std::uint64_t number, const Reads* reads) const;
  /// Checks a chunk if necessary, and returns the byte range in the file of a part of it.
  [[nodiscard]] Slice locate_checked(std::uint64_t number, Slice part, const Reads* reads) const;
  /// `stored` returns a checked part of a chunk. `want` adds the bytes that this needs to `reads`.
  [[nodiscard]] Bytes stored(std::uint64_t number, Slice part, const Reads* reads) const;
  void want(std::uint64_t number, Slice part, Reads& reads) const;
  [[nodiscard]] Slice all_of(std::uint64_t number) const { return {0, locate(number).size()}; }
  void decode(std::uint64_t number, const Extents& shape, std::span<std::byte> out,
              const Reads* reads) const;
  void decode(std::uint64_t number, const Extents& shape, const DecodeRegion& region,
              const Reads* reads) const;
  [[nodiscard]] Codec codec() const { return field_->codec.value_or(Codec::raw); }
  [[nodiscard]] bool raw() const { return field_->codec == Codec::raw; }

  const Field* field_;
  const ColumnFile* file_;
  ColumnIndex index_;
  std::size_t entry_words_;
  /// A light column is a small one, such as labels, that costs less to keep in the page cache than
  /// to read for each sample.
  bool light_;
  mutable std::vector<std::atomic<State>> states_;
};

}  // namespace dlcache
