#include "store/shard_file.hpp"

#include <cstring>

#include "base/errors.hpp"

namespace dlcache {
namespace {

/// Hands out the index's 64-bit words in order.
class WordReader {
 public:
  WordReader(Bytes bytes, const Path& path)
      : words_(reinterpret_cast<const std::uint64_t*>(bytes.data()), bytes.size() / 8),
        path_(&path) {}

  template <typename T = std::uint64_t>
  std::span<const T> take(std::uint64_t count) {
    constexpr std::size_t kWords = sizeof(T) / 8;
    if (count > words_.size() / kWords) {
      fail_damaged(*path_, "its index is truncated");
    }
    const std::span items(reinterpret_cast<const T*>(words_.data()), count);
    words_ = words_.subspan(count * kWords);
    return items;
  }

  std::uint64_t next() { return take(1)[0]; }

  std::string_view name() {
    const std::uint64_t length = next();
    return text_of(std::as_bytes(take((length / 8) + (length % 8 != 0 ? 1 : 0))).first(length));
  }

 private:
  std::span<const std::uint64_t> words_;
  const Path* path_;
};

}  // namespace

const Field& key_field() {
  // Never destroyed, since workers may still be reading while the process exits.
  static const auto* const field =
      new Field{"", Kind::bytes, DType::uint8, {kRagged}, false, Codec::raw};
  return *field;
}

ShardFile::ShardFile(const Path& cache, const FileRef& ref, std::int64_t rows,
                     std::span<const Field> fields, bool verify, GroupCache& groups,
                     std::shared_ptr<Pages> mapped)
    : pages_(mapped ? std::move(mapped) : std::make_shared<Pages>(ref.in(cache), 0)),
      columns_(fields.size() + 1) {
  const bool pixels = ref.extension == FileRef::kPixels;
  file_.pages = pages_.get();
  file_.check_raw = verify || !pixels;
  file_.groups = &groups;

  // Asking first keeps a cold page fault from reading megabytes around these few bytes.
  const Bytes all = bytes();
  read_ahead(all.first(std::min(all.size(), kHeaderBytes)));
  read_ahead(all.last(std::min<std::size_t>(all.size(), 8)));
  check_header(pages_->path(), all, kShardMagic, ref);
  std::uint64_t start = 0;
  std::memcpy(&start, all.last(8).data(), 8);
  if (start < kHeaderBytes || start > all.size() || start % 8 != 0) {
    fail_damaged(pages_->path(), "the offset of its index is invalid");
  }
  const Bytes index = all.subspan(start);
  read_ahead(index);
  if (digest(index) != ref.checksum) {
    fail_damaged(pages_->path(), "its index fails its checksum");
  }
  file_.chunks_end = start;
  read_index(index, static_cast<std::uint64_t>(rows), fields);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (columns_[i].has_value() != (pixels == (fields[i].kind == Kind::image))) {
      fail_damaged(pages_->path(),
                   fmt::format("field {} is not in the right file", quote(fields[i].name)));
    }
  }
}

void ShardFile::read_index(Bytes index, std::uint64_t rows, std::span<const Field> fields) {
  WordReader words(index, pages_->path());
  if (words.next() != rows) {
    fail_damaged(pages_->path(), "its number of samples does not match the manifest");
  }
  for (std::uint64_t left = words.next(); left > 0; --left) {
    const std::string_view name = words.name();
    ColumnIndex column;
    column.group_rows = words.next();
    column.chunks = words.take<Chunk>(words.next());
    column.chunk_shapes = words.take(words.next());
    column.entries = words.take(words.next());
    const auto found = std::ranges::find(fields, name, &Field::name);
    if (found != fields.end() || name.empty()) {
      columns_[static_cast<std::size_t>(found - fields.begin())].emplace(
          name.empty() ? key_field() : *found, file_, column, rows);
    }
  }
}

const Column* ShardFile::column(std::size_t field) const {
  const auto& column = columns_[field];
  return column ? &*column : nullptr;
}

void ShardFile::read_light_columns_ahead() const {
  for (const auto& column : std::span(columns_).first(columns_.size() - 1)) {
    if (column) {
      column->read_ahead_if_light();
    }
  }
}

void ShardFile::check_padding() const {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> used = {{0, kHeaderBytes}};
  for (const auto& column : columns_) {
    for (const Chunk& chunk : column ? column->chunks() : std::span<const Chunk>()) {
      used.emplace_back(chunk.offset, chunk.stored_size);
    }
  }
  for (const auto& [offset, size] : used) {
    for (auto at = offset + size; at % kChunkAlignment != 0 && at < file_.chunks_end; ++at) {
      if (bytes()[at] != std::byte{0}) {
        fail_damaged(pages_->path(), fmt::format("the padding at byte {} has changed", at));
      }
    }
  }
}

}  // namespace dlcache
