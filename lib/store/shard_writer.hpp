// A ShardFileWriter writes one file of a shard: the chunks as they arrive, and then the index.
#pragma once

#include <map>
#include <vector>

#include "store/cache_transaction.hpp"
#include "store/damage.hpp"
#include "store/encoded_value.hpp"

namespace dlcache {

/// Appends aligned chunks to a shard file, through a buffer.
class ChunkWriter {
 public:
  /// With `hold_back`, writes are deferred until `flush`, or until many new bytes have arrived. So
  /// a file that turns out to exist already is neither read nor written.
  ChunkWriter(File file, bool hold_back);

  /// Pads the file to the next chunk boundary, appends `bytes`, and returns their offset.
  std::uint64_t append(Bytes bytes);

  /// Appends a chunk of the file `old_shard`. Copying it throws DamagedShard if it is damaged.
  std::uint64_t append(const std::shared_ptr<const Path>& old_shard, const Chunk& chunk);

  void flush();

  /// Truncates the file to an earlier size.
  void rewind(std::uint64_t size);

  [[nodiscard]] const File& file() const { return file_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }

 private:
  /// A chunk whose write is deferred. If it has no `old_shard`, it lies in `held_bytes_`.
  struct Held {
    std::shared_ptr<const Path> old_shard;
    Chunk chunk;
  };

  std::uint64_t hold(Held held);
  void write_held();
  std::uint64_t write_aligned(Bytes bytes);
  void write(Bytes bytes);
  void write_buffer();

  File file_;
  std::vector<std::byte> buffer_;
  std::uint64_t size_ = 0;
  bool holds_back_;
  std::vector<Held> held_;
  std::vector<std::byte> held_bytes_;
  ChunkReader reader_;
};

/// Writes one field's values as chunks, and builds the column's part of the index.
class ColumnWriter {
 public:
  /// `field` must outlive this.
  explicit ColumnWriter(const Field& field);

  /// Writes a streamed value's chunks. The index refers to them only if `add` follows.
  void pull(const EncodedValue& value, ChunkWriter& out);

  void add(const EncodedValue& value, ChunkWriter& out);

  /// Writes the last row group, and appends the column's part of the index.
  void finish(ChunkWriter& out, std::vector<std::uint64_t>& index);

  /// Returns whether this is the column of keys and no sample had a key.
  [[nodiscard]] bool needless() const { return field_->name.empty() && chunks_.empty(); }

 private:
  void end_group(ChunkWriter& out);

  const Field* field_;
  std::size_t group_bytes_;
  std::uint64_t group_rows_ = 0;
  /// This is the open row group. Its entry in `chunks_` is already reserved.
  std::vector<std::byte> group_;
  std::size_t group_number_ = 0;
  std::vector<Chunk> chunks_;
  std::vector<Chunk> pulled_;
  std::map<Shape, std::uint64_t> shape_numbers_;
  std::vector<std::uint64_t> chunk_shapes_;
  std::vector<std::uint64_t> entries_;
};

class ShardFileWriter {
 public:
  ShardFileWriter(CacheTransaction& transaction, std::string_view extension);

  /// Returns the new column's number.
  std::size_t add_column(const Field& field);

  void pull(std::size_t column, const EncodedValue& value) { columns_[column].pull(value, out_); }
  void add(std::size_t column, const EncodedValue& value) { columns_[column].add(value, out_); }

  [[nodiscard]] std::uint64_t size() const { return out_.size(); }

  /// Undoes each `pull` since the file had this size. `add` must not have been called since then.
  void rewind(std::uint64_t size) { out_.rewind(size); }

  FileRef finish(std::int64_t rows);

 private:
  CacheTransaction* transaction_;
  std::string_view extension_;
  ChunkWriter out_;
  std::vector<ColumnWriter> columns_;
};

}  // namespace dlcache
