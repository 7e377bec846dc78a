#include "store/column.hpp"

#include <utility>

#include "base/errors.hpp"
#include "base/mapping.hpp"
#include "base/per_thread.hpp"
#include "base/stopwatch.hpp"
#include "codec/codec.hpp"
#include "store/schema.hpp"

namespace dlcache {
namespace {

constexpr std::uint64_t kLightBytesPerRow = 128;
constexpr std::uint64_t kMaxLightBytes = std::uint64_t{32} << 20U;

bool is_light(const Field& field, std::span<const Chunk> chunks, std::uint64_t rows) {
  if (is_raster(field)) {
    return false;
  }
  const bool annotation = field.per_instance || field.name.empty() ||
                          field.kind == Kind::keypoints || field.kind == Kind::polygons;
  std::uint64_t bytes = 0;
  for (const Chunk& chunk : chunks) {
    bytes += std::min(chunk.stored_size, kMaxLightBytes + 1);
  }
  return bytes <= kMaxLightBytes && (annotation || bytes <= rows * kLightBytesPerRow);
}

/// Checked before memory is taken for a size that the index gives. Four bytes of zstd can be a
/// block of 128 KiB, and JPEG comes nowhere near that.
bool can_hold(Codec codec, std::uint64_t stored_bytes, std::uint64_t bytes) {
  return (codec == Codec::raw ? bytes : bytes >> 15U) <= stored_bytes;
}

Slice overlap(Slice a, Slice b) { return {std::max(a.start, b.start), std::min(a.stop, b.stop)}; }

}  // namespace

Column::Column(const Field& field, const ColumnFile& file, const ColumnIndex& index,
               std::uint64_t rows)
    : field_(&field),
      file_(&file),
      index_(index),
      entry_words_(2 + static_cast<std::size_t>(std::ranges::count(field.shape, kRagged))),
      light_(is_light(field, index.chunks, rows)),
      states_(index.chunks.size()) {
  require(index.group_rows == 0 ? index.entries.size() == rows * entry_words_ : !is_ragged(field),
          "has the wrong number of entries");
}

void Column::require(bool holds, std::string_view what) const {
  if (!holds) {
    fail_damaged(
        file_->pages->path(),
        fmt::format("{} {}",
                    field_->name.empty() ? "the list of keys" : "field " + quote(field_->name),
                    what));
  }
}

void Column::place(StoredValue& value, std::uint64_t row) const {
  Extents& shape = value.grid_.shape;
  if (index_.group_rows != 0) {
    value.bytes_ = byte_size(field_->dtype, shape);
    value.chunk_ = row / index_.group_rows;
    require(!__builtin_mul_overflow(row % index_.group_rows, value.bytes_, &value.offset_),
            "has an invalid row group");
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
          "refers to a chunk shape that does not exist");
  for (const std::uint64_t length :
       index_.chunk_shapes.subspan(number * shape.size(), shape.size())) {
    require(length >= 1 && length <= kMaxBytes, "has an invalid chunk shape");
    value.grid_.chunk.push_back(static_cast<std::int64_t>(length));
  }
}

StoredValue Column::value(std::int64_t row, Reads* reads) const {
  StoredValue value;
  value.column_ = this;
  value.reads_ = light_ ? nullptr : reads;
  value.grid_.shape = Extents(field_->shape);
  place(value, static_cast<std::uint64_t>(row));
  const bool small = value.grid_.chunk.empty();
  if (is_raster(*field_)) {
    require(!small && value.bytes_ > 0, "has an image without pixels");
  }
  if (value.bytes_ == 0) {
    return value;
  }
  require(can_hold(codec(), file_->chunks_end, value.bytes_), "has a value larger than its file");
  const auto needed = static_cast<std::uint64_t>(small ? 1 : value.grid_.chunks());
  require(value.chunk_ < index_.chunks.size() && needed <= index_.chunks.size() - value.chunk_,
          "refers to a chunk that does not exist");
  if (small) {
    const std::uint64_t group = index_.chunks[value.chunk_].size;
    require(value.offset_ <= group && value.bytes_ <= group - value.offset_,
            "has a value outside its row group");
  }
  return value;
}

const std::byte* Column::plain_row(std::int64_t row, std::size_t bytes, const Reads* reads) const {
  if (index_.group_rows == 0 || !raw()) {
    return nullptr;
  }
  const std::uint64_t number = static_cast<std::uint64_t>(row) / index_.group_rows;
  const std::uint64_t place = static_cast<std::uint64_t>(row) % index_.group_rows;
  if (number >= index_.chunks.size() || place >= index_.chunks[number].size / bytes) {
    return nullptr;  // The other way names the damage.
  }
  const Slice part = {static_cast<std::int64_t>(place * bytes),
                      static_cast<std::int64_t>((place + 1) * bytes)};
  return stored(number, part, light_ ? nullptr : reads).data();
}

bool Column::is_resident() const {
  return light_ || std::cmp_greater_equal(file_->pages->loaded(), file_->chunks_end);
}

void Column::read_ahead_if_light() const {
  for (std::uint64_t number = 0; light_ && number < index_.chunks.size(); ++number) {
    read_ahead(fetch(locate(number), nullptr));
  }
}

Slice Column::locate(std::uint64_t number) const {
  const Chunk& chunk = index_.chunks[number];
  const std::uint64_t room = file_->chunks_end;
  require(chunk.offset % kChunkAlignment == 0 && chunk.offset <= room &&
              chunk.stored_size <= room - chunk.offset &&
              (raw() ? chunk.size == chunk.stored_size
                     : can_hold(codec(), chunk.stored_size, chunk.size)),
          "has a chunk outside the file");
  return {static_cast<std::int64_t>(chunk.offset),
          static_cast<std::int64_t>(chunk.offset + chunk.stored_size)};
}

Bytes Column::fetch(Slice range, const Reads* reads) const {
  const Pages& pages = *file_->pages;
  return {reads != nullptr ? reads->find(pages, range) : pages.bytes().data() + range.start,
          static_cast<std::size_t>(range.size())};
}

bool Column::needs_check(std::uint64_t number) const {
  return (!raw() || file_->check_raw) &&
         states_[number].load(std::memory_order_relaxed) != State::sound;
}

void Column::check(std::uint64_t number, const Reads* reads) const {
  State state = states_[number].load(std::memory_order_relaxed);
  if (state == State::unchecked) {
    const Slice range = locate(number);
    const Bytes bytes = fetch(range, reads);
    if (reads == nullptr && range.stop > file_->pages->loaded()) {
      read_ahead(bytes);  // Page faults would read far more.
    }
    state = checksum64(bytes) == index_.chunks[number].checksum ? State::sound : State::damaged;
    states_[number].store(state, std::memory_order_relaxed);
  }
  if (state == State::damaged) {
    require(false, fmt::format("fails its checksum in the chunk at byte {}",
                               index_.chunks[number].offset));
  }
}

Slice Column::locate_checked(std::uint64_t number, Slice part, const Reads* reads) const {
  const std::int64_t start = locate(number).start;
  if (needs_check(number)) {
    check(number, reads);
  }
  return {start + part.start, start + part.stop};
}

Bytes Column::stored(std::uint64_t number, Slice part, const Reads* reads) const {
  return fetch(locate_checked(number, part, reads), reads);
}

void Column::want(std::uint64_t number, Slice part, Reads& reads) const {
  const Slice chunk = locate(number);
  reads.want(*file_->pages, needs_check(number)
                                ? chunk
                                : Slice{chunk.start + part.start, chunk.start + part.stop});
}

void Column::decode(std::uint64_t number, const Extents& shape, std::span<std::byte> out,
                    const Reads* reads) const {
  const Timed timed(kDecoding);
  // A decoder jumps about in its input, which defeats the processor's own prefetching.
  const Bytes bytes = stored(number, all_of(number), reads);
  for (std::size_t at = 0; at < bytes.size(); at += 64) {
    __builtin_prefetch(&bytes[at], 0, 2);
  }
  require(type_of(codec()).decode({field_->kind, field_->dtype, shape}, bytes, out),
          "has a chunk that cannot be decoded");
}

void Column::decode(std::uint64_t number, const Extents& shape, const DecodeRegion& region,
                    const Reads* reads) const {
  require(type_of(codec()).decode_region({field_->kind, field_->dtype, shape},
                                         stored(number, all_of(number), reads), region),
          "has a chunk that cannot be decoded");
}

Slice StoredValue::bytes_of(std::uint64_t number, const Box& box, Slice rows) const {
  const std::size_t bytes = byte_size(column_->field_->dtype, shape_of(box));
  column_->require(column_->index_.chunks[number].size == bytes, "has a chunk of the wrong size");
  const std::int64_t row = static_cast<std::int64_t>(bytes) / box[0].size();
  return {(rows.start - box[0].start) * row, (rows.stop - box[0].start) * row};
}

std::span<const Chunk> StoredValue::chunks() const {
  if (bytes_ == 0 || grid_.chunk.empty()) {
    return {};
  }
  return column_->chunks().subspan(chunk_, static_cast<std::size_t>(grid_.chunks()));
}

const std::byte* StoredValue::in_place(Slice rows) const {
  if (!column_->raw() || renumbering_ != nullptr) {
    return nullptr;
  }
  Box region = whole(shape());
  const std::int64_t chunks = grid_.chunks();
  if (chunks == 1) {
    return column_->stored(chunk_, bytes_of(chunk_, region, rows), reads_).data();
  }
  if (chunks != divide_up(shape()[0], grid_.chunk[0])) {
    return nullptr;  // The chunks are tiles, and not bands of whole rows.
  }
  region[0] = rows;
  Slice run = {0, 0};
  bool adjacent = true;
  grid_.for_each(region, [&](std::int64_t step, const Box& band) {
    const std::uint64_t number = chunk_ + static_cast<std::uint64_t>(step);
    const Slice part =
        column_->locate_checked(number, bytes_of(number, band, overlap(band[0], rows)), reads_);
    const bool first = band[0].start <= rows.start;
    adjacent = adjacent && (first || part.start == run.stop);
    run = {first ? part.start : run.start, part.stop};
  });
  return adjacent ? column_->fetch(run, reads_).data() : nullptr;
}

void StoredValue::read_small(const Box& region, std::byte* out) const {
  const Column& column = *column_;
  const std::size_t element = size_of(column.field_->dtype);
  const auto start = static_cast<std::int64_t>(offset_);
  if (column.raw()) {
    const Slice part = {start, start + static_cast<std::int64_t>(bytes_)};
    copy_overlap(column.stored(chunk_, part, reads_).data(), whole(shape()), out, region, element);
    return;
  }
  const Chunk& chunk = column.index_.chunks[chunk_];
  column.require(chunk.size <= GroupCache::kMaxGroup && chunk.size % element == 0,
                 "has an invalid row group");
  const auto group = column.file_->groups->get(&chunk, chunk.size, [&](std::span<std::byte> bytes) {
    column.decode(chunk_, {}, bytes, reads_);
  });
  copy_overlap(group.get() + start, whole(shape()), out, region, element);
}

bool StoredValue::decodes_regions() const {
  return renumbering_ == nullptr && type_of(column_->codec()).decode_region != nullptr;
}

void StoredValue::decode_region(const Box& region, std::byte* out, std::int64_t row_stride,
                                bool has_margins) const {
  const Timed timed(kDecoding);
  const std::size_t element = size_of(column_->field_->dtype);
  grid_.for_each(region, [&](std::int64_t step, const Box& box) {
    const std::uint64_t number = chunk_ + static_cast<std::uint64_t>(step);
    static_cast<void>(bytes_of(number, box, box[0]));  // It checks the chunk's size.
    DecodeRegion part = decode_region_of(box, region, out, element, row_stride);
    // A chunk's right margin is its neighbour's place, which is decoded afterwards.
    part.has_margins = has_margins;
    column_->decode(number, shape_of(box), part, reads_);
  });
}

void StoredValue::read(const Box& region, std::byte* out) const {
  const Column& column = *column_;
  const std::size_t element = size_of(column.field_->dtype);
  if (bytes_ == 0) {
    return;
  }
  if (renumbering_ != nullptr) {
    renumbering_->read(with(nullptr), region, out);
    return;
  }
  if (grid_.chunk.empty()) {
    read_small(region, out);
    return;
  }
  if (decodes_regions()) {
    const Extents lengths = shape_of(region);
    const std::size_t row_bytes = byte_size(column.field_->dtype, std::span(lengths).subspan(1));
    decode_region(region, out, static_cast<std::int64_t>(row_bytes), false);
    return;
  }
  grid_.for_each(region, [&](std::int64_t step, const Box& box) {
    const std::uint64_t number = chunk_ + static_cast<std::uint64_t>(step);
    if (column.raw()) {
      Box rows = box;
      rows[0] = overlap(box[0], region[0]);
      copy_overlap(column.stored(number, bytes_of(number, box, rows[0]), reads_).data(), rows, out,
                   region, element);
      return;
    }
    const Extents lengths = shape_of(box);
    const auto bytes = static_cast<std::size_t>(bytes_of(number, box, box[0]).size());
    if (box == region) {
      column.decode(number, lengths, {out, bytes}, reads_);
    } else {
      auto& decoded = per_thread<std::vector<std::byte>, struct DecodedChunk>();
      decoded.resize(std::max(decoded.size(), bytes));
      column.decode(number, lengths, {decoded.data(), bytes}, reads_);
      copy_overlap(decoded.data(), box, out, region, element);
    }
  });
}

void StoredValue::read_ahead(const Box& region) const {
  const Column& column = *column_;
  if (reads_ == nullptr || bytes_ == 0 || column.is_resident()) {
    return;
  }
  if (renumbering_ != nullptr) {
    with(nullptr).read_ahead(renumbering_->stored_region(region));
    return;
  }
  if (grid_.chunk.empty()) {
    const auto start = static_cast<std::int64_t>(offset_);
    const Slice own = {start, start + static_cast<std::int64_t>(bytes_)};
    column.want(chunk_, column.raw() ? own : column.all_of(chunk_), *reads_);
    return;
  }
  grid_.for_each(region, [&](std::int64_t step, const Box& box) {
    const std::uint64_t number = chunk_ + static_cast<std::uint64_t>(step);
    column.want(
        number,
        column.raw() ? bytes_of(number, box, overlap(box[0], region[0])) : column.all_of(number),
        *reads_);
  });
}

void StoredValue::check() const {
  if (bytes_ == 0) {
    return;
  }
  const std::int64_t count = grid_.chunk.empty() ? 1 : grid_.chunks();
  for (std::int64_t i = 0; i < count; ++i) {
    column_->check(chunk_ + static_cast<std::uint64_t>(i), nullptr);
  }
}

}  // namespace dlcache
