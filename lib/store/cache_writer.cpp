#include "store/cache_writer.hpp"

#include "store/rows.hpp"
#include "store/shard_file.hpp"

namespace dlcache {

CacheWriter::OpenShard::OpenShard(CacheTransaction& transaction, std::span<const Field> fields)
    : annotations(transaction, FileRef::kAnnotations) {
  for (const Field& field : fields) {
    ShardFileWriter* file = &annotations;
    if (field.kind == Kind::image) {
      file = pixels ? &*pixels : &pixels.emplace(transaction, FileRef::kPixels);
    }
    columns.emplace_back(file, file->add_column(field));
  }
  columns.emplace_back(&annotations, annotations.add_column(key_field()));
}

void CacheWriter::OpenShard::pull(std::span<const EncodedValue> values) {
  std::vector<std::pair<ShardFileWriter*, std::uint64_t>> marks;
  std::uint64_t pulled = 0;
  try {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (const auto [file, column] = columns[i]; values[i].streamed()) {
        marks.emplace_back(file, file->size());
        file->pull(column, values[i]);
        pulled += file->size() - marks.back().second;
      }
    }
  } catch (...) {
    for (; !marks.empty(); marks.pop_back()) {
      marks.back().first->rewind(marks.back().second);
    }
    throw;
  }
  bytes += pulled;
}

CacheWriter::CacheWriter(CacheTransaction& transaction, Manifest manifest)
    : transaction_(&transaction), manifest_(std::move(manifest)) {}

void CacheWriter::add(std::span<const EncodedValue> values, std::string_view key,
                      std::span<const std::string> splits) {
  OpenShard& shard = shard_ ? *shard_ : shard_.emplace(*transaction_, manifest_.fields);
  shard.pull(values);
  const std::int64_t length = std::ssize(key);
  const EncodedValue key_value(key_field(), Extents({&length, 1}), bytes_of(key));
  for (std::size_t i = 0; i < shard.columns.size(); ++i) {
    const EncodedValue& value = i < values.size() ? values[i] : key_value;
    shard.columns[i].first->add(shard.columns[i].second, value);
    shard.bytes += value.streamed() ? 0 : value.stored_size();
  }
  for (const std::string& name : splits) {
    add_to_split(name, samples_);
  }
  ++samples_;
  if (++shard.rows == kMaxShardRows || shard.bytes >= kMaxShardBytes) {
    end_shard();
  }
}

void CacheWriter::add_shards(const Path& cache, const Manifest& other) {
  end_shard();
  for (const auto& [name, split] : other.splits) {
    const Rows rows = Rows::of_split(cache, split, other.samples());
    for (std::int64_t i = 0; i < rows.size(); ++i) {
      add_to_split(name, samples_ + rows[i]);
    }
  }
  manifest_.shards.insert(manifest_.shards.end(), other.shards.begin(), other.shards.end());
  samples_ += other.samples();
}

void CacheWriter::add_to_split(const std::string& name, std::int64_t sample) {
  SplitRef& split = manifest_.splits[name];
  if (split.ranges.empty() || split.ranges.back().stop < sample) {
    split.ranges.push_back({sample, sample});
  }
  if (split.ranges.back().stop == sample) {
    ++split.ranges.back().stop;
    ++split.samples;
  }
}

void CacheWriter::end_shard() {
  if (!shard_ || shard_->rows == 0) {
    return;
  }
  ShardRef ref{shard_->rows, std::nullopt, shard_->annotations.finish(shard_->rows)};
  if (shard_->pixels) {
    ref.pixels = shard_->pixels->finish(shard_->rows);
  }
  manifest_.shards.push_back(std::move(ref));
  shard_.reset();
}

FileRef CacheWriter::write_list(std::span<const Slice> ranges) {
  std::string content = file_header(kSplitMagic);
  for (const Slice& range : ranges) {
    for (std::int64_t number = range.start; number < range.stop; ++number) {
      content += text_of(std::as_bytes(std::span(&number, 1)));
    }
  }
  File file = transaction_->create();
  file.write(bytes_of(content));
  const FileRef ref{FileRef::kSplit, digest(bytes_of(content)), content.size()};
  transaction_->keep(file, ref);
  return ref;
}

UnusedFiles CacheWriter::commit(Json build, bool prune) {
  constexpr std::size_t kMaxRanges = 64;
  end_shard();
  for (auto& [name, split] : manifest_.splits) {
    if (split.ranges.size() > kMaxRanges) {
      split.list = write_list(std::exchange(split.ranges, {}));
    }
  }
  manifest_.build = std::move(build);
  transaction_->publish(manifest_);
  UnusedFiles unused = find_unused_files(transaction_->path(), manifest_);
  if (prune) {
    remove_unused_files(unused, transaction_->lock());
  }
  return unused;
}

}  // namespace dlcache
