// Writes one file of a shard: chunks as they come, and then the index.
#pragma once

#include <map>
#include <vector>

#include "store/cache_transaction.hpp"
#include "store/damage.hpp"
#include "store/encoded_value.hpp"

namespace dlcache {

/// The chunk area of a shard file.
class ChunkWriter {
 public:
  /// With `hold_back`, chunks are only noted until `flush`, or until many new bytes have come. So a
  /// file that turns out to exist already is neither read nor written.
  ChunkWriter(File file, bool hold_back);

  /// Pads the file to the next chunk boundary, appends `bytes`, and returns their offset.
  std::uint64_t append(Bytes bytes);

  /// The same for a chunk of another shard file. Copying it throws DamagedShard if it is damaged.
  std::uint64_t append(const std::shared_ptr<const Path>& home, const Chunk& chunk);

  void flush();

  /// Takes back all that was appended since the file had this size.
  void rewind(std::uint64_t size);

  [[nodiscard]] const File& file() const { return file_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }

 private:
  /// Without a home, the chunk lies in `held_bytes_`.
  struct Held {
    std::shared_ptr<const Path> home;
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

class ColumnWriter {
 public:
  /// `field` must outlive this.
  explicit ColumnWriter(const Field& field);

  /// Writes a streamed value's chunks, ahead of its `add`. Without that they are never referred to.
  void pull(const EncodedValue& value, ChunkWriter& out);

  void add(const EncodedValue& value, ChunkWriter& out);

  /// Writes the last row group, and appends the column's part of the index.
  void finish(ChunkWriter& out, std::vector<std::uint64_t>& index);

  /// Whether this is the column of keys, and no sample had one.
  [[nodiscard]] bool needless() const { return field_->name.empty() && chunks_.empty(); }

 private:
  void end_group(ChunkWriter& out);

  const Field* field_;
  std::size_t group_bytes_;
  std::uint64_t group_rows_ = 0;
  /// The open row group, whose place in `chunks_` is taken already.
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

  /// Returns its number.
  std::size_t add_column(const Field& field);

  void pull(std::size_t column, const EncodedValue& value) { columns_[column].pull(value, out_); }
  void add(std::size_t column, const EncodedValue& value) { columns_[column].add(value, out_); }

  [[nodiscard]] std::uint64_t size() const { return out_.size(); }

  /// Takes back what was pulled since the file had this size. Nothing may have been added since.
  void rewind(std::uint64_t size) { out_.rewind(size); }

  FileRef finish(std::int64_t rows);

 private:
  CacheTransaction* transaction_;
  std::string_view extension_;
  ChunkWriter out_;
  std::vector<ColumnWriter> columns_;
};

}  // namespace dlcache
