#include "store/column.hpp"

#include <utility>

#include "base/errors.hpp"
#include "base/mapping.hpp"
#include "codec/codec.hpp"
#include "store/schema.hpp"

namespace dlcache {

Column::Column(const Field& field, const ColumnFile& file, const ColumnIndex& index,
               std::uint64_t rows)
    : field_(&field),
      file_(&file),
      index_(index),
      entry_words_(2 + static_cast<std::size_t>(std::ranges::count(field.shape, kRagged))),
      states_(index.chunks.size()) {
  require(index.group_rows == 0 ? index.entries.size() == rows * entry_words_ : !is_ragged(field),
          "has the wrong number of entries");
}

void Column::require(bool holds, std::string_view what) const {
  if (!holds) {
    fail_damaged(file_->path, fmt::format("{} {}",
                                          field_->name.empty() ? "the list of keys"
                                                               : "field " + quote(field_->name),
                                          what));
  }
}

void Column::place(StoredValue& value, std::uint64_t row) const {
  Extents& shape = value.grid_.shape;
  if (index_.group_rows != 0) {
    value.bytes_ = byte_size(field_->dtype, shape);
    value.chunk_ = row / index_.group_rows;
    require(!__builtin_mul_overflow(row % index_.group_rows, value.bytes_, &value.offset_),
            "has an impossible row group");
    return;
  }
  const auto entry = index_.entries.subspan(row * entry_words_, entry_words_);
  for (std::size_t axis = 0, next = 2; axis < shape.size(); ++axis) {
    if (shape[axis] == kRagged) {
      shape[axis] = static_cast<std::int64_t>(entry[next++]);
    }
  }
  value.bytes_ = byte_size(field_->dtype, shape);
  value.chunk_ = entry[0];
  if (entry[1] < kLargeValue) {
    value.offset_ = entry[1];
    return;
  }
  const std::uint64_t number = entry[1] - kLargeValue;
  require(!shape.empty() && number < index_.chunk_shapes.size() / shape.size(),
          "names a chunk shape that it lacks");
  for (const std::uint64_t length :
       index_.chunk_shapes.subspan(number * shape.size(), shape.size())) {
    require(length >= 1 && length <= kMaxBytes, "has an impossible chunk shape");
    value.grid_.chunk.push_back(static_cast<std::int64_t>(length));
  }
}

StoredValue Column::value(std::int64_t row) const {
  StoredValue value;
  value.column_ = this;
  value.grid_.shape = Extents(field_->shape);
  place(value, static_cast<std::uint64_t>(row));
  const bool small = value.grid_.chunk.empty();
  if (field_->kind == Kind::image || field_->kind == Kind::mask) {
    require(!small && value.bytes_ > 0, "has an image without pixels");
  }
  if (value.bytes_ == 0) {
    return value;
  }
  const auto needed = static_cast<std::uint64_t>(small ? 1 : value.grid_.chunks());
  require(value.chunk_ < index_.chunks.size() && needed <= index_.chunks.size() - value.chunk_,
          "names a chunk that it lacks");
  if (small) {
    const std::uint64_t group = index_.chunks[value.chunk_].size;
    require(value.offset_ <= group && value.bytes_ <= group - value.offset_,
            "has a value outside its row group");
  }
  return value;
}

Bytes Column::unchecked(std::uint64_t number) const {
  const Chunk& chunk = index_.chunks[number];
  const std::uint64_t room = file_->chunks.size();
  require(chunk.offset % kChunkAlignment == 0 && chunk.offset <= room &&
              chunk.stored_size <= room - chunk.offset &&
              (!raw() || chunk.size == chunk.stored_size),
          "has a chunk outside the file");
  return file_->chunks.subspan(chunk.offset, chunk.stored_size);
}

Bytes Column::checked(std::uint64_t number) const {
  const Bytes bytes = unchecked(number);
  State state = states_[number].load(std::memory_order_relaxed);
  if (state < State::sound) {
    state = checksum64(bytes) == index_.chunks[number].checksum ? State::sound : State::damaged;
    states_[number].store(state, std::memory_order_relaxed);
  }
  if (state == State::damaged) {
    require(false, fmt::format("fails its checksum in the chunk at byte {}",
                               index_.chunks[number].offset));
  }
  return bytes;
}

Bytes Column::stored(std::uint64_t number) const {
  return raw() && !file_->check_raw ? unchecked(number) : checked(number);
}

void Column::decode(std::uint64_t number, const Extents& shape, std::span<std::byte> out) const {
  // A decoder jumps about in its input, which defeats the processor's own prefetching.
  const Bytes bytes = stored(number);
  for (std::size_t at = 0; at < bytes.size(); at += 64) {
    __builtin_prefetch(&bytes[at], 0, 2);
  }
  require(decode_chunk(codec(), {field_->kind, field_->dtype, shape}, bytes, out),
          "has a chunk that does not decode");
}

void Column::decode(std::uint64_t number, const Extents& shape, const Window& window) const {
  require(decode_window(codec(), {field_->kind, field_->dtype, shape}, stored(number), window),
          "has a chunk that does not decode");
}

const std::byte* StoredValue::in_place() const {
  if (!column_->raw() || bytes_ == 0 || (!grid_.chunk.empty() && grid_.chunks() > 1)) {
    return nullptr;
  }
  const Bytes chunk = column_->stored(chunk_);
  column_->require(offset_ + bytes_ <= chunk.size(), "has a chunk of the wrong size");
  return chunk.data() + offset_;
}

void StoredValue::read(const Box& region, std::byte* out) const {
  const Column& column = *column_;
  const DType dtype = column.field_->dtype;
  if (bytes_ == 0) {
    return;
  }
  if (const std::byte* value = in_place()) {
    copy_overlap(value, whole(shape()), out, region, size_of(dtype));
    return;
  }
  if (grid_.chunk.empty()) {
    const Chunk& chunk = column.index_.chunks[chunk_];
    column.require(chunk.size <= GroupCache::kLargestGroup && chunk.size % size_of(dtype) == 0,
                   "has an impossible row group");
    const auto group = column.file_->groups->get(
        &chunk, chunk.size, [&](std::span<std::byte> bytes) { column.decode(chunk_, {}, bytes); });
    copy_overlap(group.get() + offset_, whole(shape()), out, region, size_of(dtype));
    return;
  }
  grid_.for_each(region, [&](std::int64_t step, const Box& box) {
    const std::uint64_t number = chunk_ + static_cast<std::uint64_t>(step);
    const Extents lengths = shape_of(box);
    const std::size_t bytes = byte_size(dtype, lengths);
    column.require(column.index_.chunks[number].size == bytes, "has a chunk of the wrong size");
    if (column.raw()) {
      copy_overlap(column.stored(number).data(), box, out, region, size_of(dtype));
    } else if (decodes_windows(column.codec())) {
      column.decode(number, lengths, window_of(box, region, out, size_of(dtype)));
    } else if (box == region) {
      column.decode(number, lengths, {out, bytes});
    } else {
      thread_local std::vector<std::byte> decoded;
      decoded.resize(std::max(decoded.size(), bytes));
      column.decode(number, lengths, {decoded.data(), bytes});
      copy_overlap(decoded.data(), box, out, region, size_of(dtype));
    }
  });
}

void StoredValue::read_ahead(const Box& region) const {
  const Column& column = *column_;
  if (bytes_ == 0 || column.file_->resident.load(std::memory_order_relaxed)) {
    return;
  }
  if (grid_.chunk.empty()) {
    // A row group is read whole once, to be checked. Later, a system call for each row would cost
    // more than the rare miss.
    auto expected = Column::State::unchecked;
    if (column.states_[chunk_].load(std::memory_order_relaxed) == expected &&
        column.states_[chunk_].compare_exchange_strong(expected, Column::State::advised)) {
      dlcache::read_ahead(column.unchecked(chunk_));
    }
    return;
  }
  Bytes run;
  grid_.for_each(region, [&](std::int64_t step, const Box& box) {
    Bytes part = column.unchecked(chunk_ + static_cast<std::uint64_t>(step));
    if (column.raw() && !column.file_->check_raw) {
      const std::size_t row = part.size() / static_cast<std::size_t>(box[0].size());
      const std::int64_t first = std::max(region[0].start, box[0].start);
      part = part.subspan(
          static_cast<std::size_t>(first - box[0].start) * row,
          static_cast<std::size_t>(std::min(region[0].stop, box[0].stop) - first) * row);
    }
    const std::ptrdiff_t gap = run.empty() ? -1 : part.data() - (run.data() + run.size());
    if (gap >= 0 && std::cmp_less(gap, kChunkAlignment)) {
      run = {run.data(), part.data() + part.size()};
    } else {
      dlcache::read_ahead(std::exchange(run, part));
    }
  });
  dlcache::read_ahead(run);
}

void StoredValue::check() const {
  if (bytes_ == 0) {
    return;
  }
  const std::int64_t count = grid_.chunk.empty() ? 1 : grid_.chunks();
  for (std::int64_t i = 0; i < count; ++i) {
    static_cast<void>(column_->checked(chunk_ + static_cast<std::uint64_t>(i)));
  }
}

}  // namespace dlcache
