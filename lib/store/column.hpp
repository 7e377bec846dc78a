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
  Path path;
  /// The file up to its index.
  Bytes chunks;
  /// Whether raw chunks are checked too.
  bool check_raw = true;
  /// The file has been read into memory, so that reading ahead is wasted.
  std::atomic<bool> resident = false;
  GroupCache* groups = nullptr;
};

class Column;

/// Where one sample's value lies. It is valid for as long as its cache is open.
class StoredValue {
 public:
  [[nodiscard]] const Extents& shape() const { return grid_.shape; }

  /// Copies `region`, which must lie within the shape, to `out` in C order.
  void read(const Box& region, std::byte* out) const;

  /// The whole value inside the mapping; null if it is compressed or in several chunks.
  [[nodiscard]] const std::byte* in_place() const;

  /// Starts reading what `read(region)` needs from the disk.
  void read_ahead(const Box& region) const;

  /// Throws Error unless every chunk of the value matches its checksum.
  void check() const;

 private:
  friend class Column;

  const Column* column_ = nullptr;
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

  [[nodiscard]] StoredValue value(std::int64_t row) const;

  [[nodiscard]] std::span<const Chunk> chunks() const { return index_.chunks; }

 private:
  friend class StoredValue;
  enum class State : std::uint8_t { unchecked, advised, sound, damaged };

  void require(bool holds, std::string_view what) const;
  void place(StoredValue& value, std::uint64_t row) const;
  [[nodiscard]] Bytes unchecked(std::uint64_t number) const;
  [[nodiscard]] Bytes checked(std::uint64_t number) const;
  /// Checked unless it is raw pixels, and those are trusted.
  [[nodiscard]] Bytes stored(std::uint64_t number) const;
  void decode(std::uint64_t number, const Extents& shape, std::span<std::byte> out) const;
  void decode(std::uint64_t number, const Extents& shape, const Window& window) const;
  [[nodiscard]] Codec codec() const { return field_->codec.value_or(Codec::raw); }
  [[nodiscard]] bool raw() const { return field_->codec == Codec::raw; }

  const Field* field_;
  const ColumnFile* file_;
  ColumnIndex index_;
  std::size_t entry_words_;
  mutable std::vector<std::atomic<State>> states_;
};

}  // namespace dlcache
