#include "store/shard_writer.hpp"

#include <unistd.h>

#include <array>

#include "codec/codec.hpp"
#include "store/schema.hpp"

namespace dlcache {
namespace {

/// Whole, aligned huge pages, which lets the page cache keep and map them as such.
constexpr std::size_t kWriteBytes = std::size_t{2} << 20U;
/// Room for the labels of nearly any shard.
constexpr std::size_t kMaxHeldBytes = std::size_t{32} << 20U;
constexpr std::size_t kRawGroupBytes = std::size_t{2} << 20U;
/// Smaller, since reading one row decodes its whole group.
constexpr std::size_t kCompressedGroupBytes = std::size_t{64} << 10U;

void append_words(std::vector<std::uint64_t>& index, std::uint64_t count, Bytes bytes) {
  index.push_back(count);
  const std::size_t start = index.size();
  index.resize(start + ((bytes.size() + 7) / 8));
  std::ranges::copy(bytes, reinterpret_cast<std::byte*>(index.data() + start));
}

template <typename T>
void append_table(std::vector<std::uint64_t>& index, const T& table) {
  append_words(index, table.size(), std::as_bytes(std::span(table)));
}

}  // namespace

ChunkWriter::ChunkWriter(File file, bool hold_back)
    : file_(std::move(file)), holds_back_(hold_back) {
  buffer_.reserve(kWriteBytes);
  write(bytes_of(file_header(kShardMagic)));
}

std::uint64_t ChunkWriter::append(Bytes bytes) {
  if (!holds_back_ || held_bytes_.size() + bytes.size() > kMaxHeldBytes) {
    write_held();
    return write_aligned(bytes);
  }
  held_bytes_.insert(held_bytes_.end(), bytes.begin(), bytes.end());
  return hold({nullptr, {held_bytes_.size() - bytes.size(), bytes.size(), 0, 0}});
}

std::uint64_t ChunkWriter::append(const std::shared_ptr<const Path>& old_shard,
                                  const Chunk& chunk) {
  return holds_back_ ? hold({old_shard, chunk}) : write_aligned(reader_.read(*old_shard, chunk));
}

std::uint64_t ChunkWriter::hold(Held held) {
  const std::uint64_t offset = size_ + (-size_ % kChunkAlignment);
  size_ = offset + held_.emplace_back(std::move(held)).chunk.stored_size;
  return offset;
}

void ChunkWriter::write_held() {
  if (!std::exchange(holds_back_, false)) {
    return;
  }
  size_ = kHeaderBytes;
  const std::vector<std::byte> bytes = std::exchange(held_bytes_, {});
  for (const auto& [old_shard, chunk] : std::exchange(held_, {})) {
    write_aligned(old_shard ? reader_.read(*old_shard, chunk)
                            : Bytes(bytes).subspan(chunk.offset, chunk.stored_size));
  }
}

std::uint64_t ChunkWriter::write_aligned(Bytes bytes) {
  constexpr std::array<std::byte, kChunkAlignment> kZeros = {};
  write(Bytes(kZeros).first(-size_ % kChunkAlignment));
  const std::uint64_t offset = size_;
  write(bytes);
  return offset;
}

void ChunkWriter::write(Bytes bytes) {
  while (!bytes.empty()) {
    const Bytes part = bytes.first(std::min(bytes.size(), kWriteBytes - (size_ % kWriteBytes)));
    buffer_.insert(buffer_.end(), part.begin(), part.end());
    size_ += part.size();
    bytes = bytes.subspan(part.size());
    if (size_ % kWriteBytes == 0) {
      write_buffer();
      if (size_ % (8 * kWriteBytes) == 0) {
        file_.start_sync();
      }
    }
  }
}

void ChunkWriter::write_buffer() {
  file_.write(buffer_);
  buffer_.clear();
}

void ChunkWriter::flush() {
  write_held();
  write_buffer();
}

void ChunkWriter::rewind(std::uint64_t size) {
  flush();
  const auto end = static_cast<off_t>(size);
  if (::ftruncate(file_.descriptor(), end) != 0 || ::lseek(file_.descriptor(), end, SEEK_SET) < 0) {
    fail_errno("shorten", file_.path());
  }
  size_ = size;
}

ColumnWriter::ColumnWriter(const Field& field)
    : field_(&field),
      group_bytes_(field.codec == Codec::raw ? kRawGroupBytes : kCompressedGroupBytes) {
  if (!is_ragged(field)) {
    if (const std::size_t bytes = byte_size(field.dtype, field.shape); !is_large(field, bytes)) {
      group_rows_ = group_bytes_ / std::max<std::size_t>(bytes, 1);
    }
  }
}

void ColumnWriter::pull(const EncodedValue& value, ChunkWriter& out) {
  pulled_ = value.chunks();
  if (value.old_shard()) {
    for (Chunk& chunk : pulled_) {
      chunk.offset = out.append(value.old_shard(), chunk);
    }
    return;
  }
  value.stream([&](const Chunk& chunk, Bytes stored) {
    pulled_.emplace_back(chunk).offset = out.append(stored);
  });
}

void ColumnWriter::add(const EncodedValue& value, ChunkWriter& out) {
  const Grid& grid = value.grid();
  const Bytes bytes = value.bytes();
  std::array<std::uint64_t, 2> where = {0, 0};
  if (!grid.chunk.empty()) {
    const auto [shape, is_new] =
        shape_numbers_.emplace(Shape(grid.chunk.begin(), grid.chunk.end()), shape_numbers_.size());
    if (is_new) {
      chunk_shapes_.insert(chunk_shapes_.end(), grid.chunk.begin(), grid.chunk.end());
    }
    where = {chunks_.size(), kLargeValue + shape->second};
    if (value.streamed()) {
      chunks_.insert(chunks_.end(), pulled_.begin(), pulled_.end());
    } else {
      for (Chunk chunk : value.chunks()) {
        chunk.offset = value.old_shard()
                           ? out.append(value.old_shard(), chunk)
                           : out.append(bytes.subspan(chunk.offset, chunk.stored_size));
        chunks_.push_back(chunk);
      }
    }
  } else if (!bytes.empty()) {
    if (group_.size() + bytes.size() > group_bytes_) {
      end_group(out);
    }
    if (group_.empty()) {
      group_number_ = chunks_.size();
      chunks_.emplace_back();
    }
    where = {group_number_, group_.size()};
    group_.insert(group_.end(), bytes.begin(), bytes.end());
  }
  if (group_rows_ == 0) {
    entries_.insert(entries_.end(), where.begin(), where.end());
    for (std::size_t axis = 0; axis < grid.shape.size(); ++axis) {
      if (field_->shape[axis] == kRagged) {
        entries_.push_back(static_cast<std::uint64_t>(grid.shape[axis]));
      }
    }
  }
}

void ColumnWriter::end_group(ChunkWriter& out) {
  if (group_.empty()) {
    return;
  }
  std::vector<std::byte> encoded;
  Bytes stored = group_;
  if (const Codec codec = field_->codec.value_or(Codec::raw); codec != Codec::raw) {
    type_of(codec).encode({field_->kind, field_->dtype, {}}, group_, encoded);
    stored = encoded;
  }
  chunks_[group_number_] = {out.append(stored), stored.size(), group_.size(), checksum64(stored)};
  group_.clear();
}

void ColumnWriter::finish(ChunkWriter& out, std::vector<std::uint64_t>& index) {
  end_group(out);
  append_table(index, field_->name);
  index.push_back(group_rows_);
  append_table(index, chunks_);
  append_table(index, chunk_shapes_);
  append_table(index, entries_);
}

ShardFileWriter::ShardFileWriter(CacheTransaction& transaction, std::string_view extension)
    : transaction_(&transaction),
      extension_(extension),
      out_(transaction.create(), transaction.trusts_any()) {}

std::size_t ShardFileWriter::add_column(const Field& field) {
  columns_.emplace_back(field);
  return columns_.size() - 1;
}

FileRef ShardFileWriter::finish(std::int64_t rows) {
  std::erase_if(columns_, [](const ColumnWriter& column) { return column.needless(); });
  std::vector<std::uint64_t> index = {static_cast<std::uint64_t>(rows), columns_.size()};
  for (ColumnWriter& column : columns_) {
    column.finish(out_, index);
  }
  index.push_back(out_.append({}));
  const Bytes bytes = std::as_bytes(std::span(index));
  const FileRef ref{extension_, digest(bytes), out_.size() + bytes.size()};
  if (!transaction_->trusts(ref)) {
    out_.append(bytes);
    out_.flush();
  }
  transaction_->keep(out_.file(), ref);
  return ref;
}

}  // namespace dlcache
