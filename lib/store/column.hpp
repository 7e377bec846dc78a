// One field's values in one shard file, read through the index in place. Any thread may use these.
// Every number from the file is checked before it is used.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "store/format.hpp"
#include "store/grid.hpp"
#include "store/group_cache.hpp"
#include "store/reads.hpp"

namespace dlcache {

/// A column's part of a shard file's index.
struct ColumnIndex {
  /// Rows in each row group if all values are small and of one size. If 0, there are entries.
  std::uint64_t group_rows = 0;
  std::span<const Chunk> chunks;
  std::span<const std::uint64_t> chunk_shapes;
  std::span<const std::uint64_t> entries;
};

/// What the columns of a file share. It outlives them.
struct ColumnFile {
  Pages* pages = nullptr;
  /// The file's bytes up to its index.
  std::uint64_t chunks_end = 0;
  /// Whether raw chunks are checked too.
  bool check_raw = true;
  GroupCache* groups = nullptr;
};

class Column;

/// Where one sample's value lies. It is valid for as long as its cache is open, and any Reads that
/// it was given exists.
class StoredValue {
 public:
  [[nodiscard]] const Extents& shape() const { return grid_.shape; }

  /// A small value's grid has no chunk shape.
  [[nodiscard]] const Grid& grid() const { return grid_; }

  /// A large value's, in the order of its grid. Their places in the file are not checked.
  [[nodiscard]] std::span<const Chunk> chunks() const;

  /// Copies `region`, which must lie within the shape, to `out` in C order.
  void read(const Box& region, std::byte* out) const;

  /// These rows of a large value, where they lie. Null if they are compressed, or are not one run
  /// of bytes in the file, as with tiles.
  [[nodiscard]] const std::byte* in_place(Slice rows) const;

  /// Adds what `read(region)` needs to the value's Reads, if it has any.
  void read_ahead(const Box& region) const;

  /// Throws Error unless every chunk of the value matches its checksum.
  void check() const;

 private:
  friend class Column;

  /// Where some rows of `box` are in the raw chunk that holds it.
  [[nodiscard]] Slice bytes_of(std::uint64_t number, const Box& box, Slice rows) const;
  void read_small(const Box& region, std::byte* out) const;

  const Column* column_ = nullptr;
  Reads* reads_ = nullptr;
  /// A small value's grid has no chunk shape.
  Grid grid_;
  std::size_t bytes_ = 0;
  std::uint64_t chunk_ = 0;
  /// A small value's offset in its decoded row group.
  std::uint64_t offset_ = 0;
};

class Column {
 public:
  /// `field` and `file` must outlive the column.
  Column(const Field& field, const ColumnFile& file, const ColumnIndex& index, std::uint64_t rows);

  /// Without `reads`, and always for a light column, the value is read from the mapping.
  [[nodiscard]] StoredValue value(std::int64_t row, Reads* reads = nullptr) const;

  /// Where a row's value lies, if it is raw and in a group of equal rows; or else null. It is the
  /// same as reading `value(row, reads)`, for far less.
  [[nodiscard]] const std::byte* plain_row(std::int64_t row, std::size_t bytes,
                                           const Reads* reads) const;

  /// Whether none of its values needs reading ahead.
  [[nodiscard]] bool is_at_hand() const;

  /// Starts bringing a light column into the page cache.
  void read_ahead_if_light() const;

  [[nodiscard]] std::span<const Chunk> chunks() const { return index_.chunks; }

 private:
  friend class StoredValue;
  enum class State : std::uint8_t { unchecked, sound, damaged };

  void require(bool holds, std::string_view what) const;
  void place(StoredValue& value, std::uint64_t row) const;
  /// A chunk's place in the file.
  [[nodiscard]] Slice locate(std::uint64_t number) const;
  [[nodiscard]] Bytes fetch(Slice range, const Reads* reads) const;
  /// False once it has passed, and for raw pixels that are trusted.
  [[nodiscard]] bool needs_check(std::uint64_t number) const;
  void check(std::uint64_t number, const Reads* reads) const;
  /// Checks a chunk if need be, and returns the place in the file of a part of it.
  [[nodiscard]] Slice locate_checked(std::uint64_t number, Slice part, const Reads* reads) const;
  /// A part of a chunk, checked if need be; and asking for all that this takes.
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
  /// Labels and the like, which cost less to keep in the page cache than to read for each sample.
  bool light_;
  mutable std::vector<std::atomic<State>> states_;
};

}  // namespace dlcache
