#include "store/cache.hpp"

#include <algorithm>

#include "store/advice.hpp"
#include "store/cache_use.hpp"
#include "store/damage.hpp"

namespace dlcache {
namespace {

std::size_t slot_of(std::size_t shard, bool pixels) { return (2 * shard) + (pixels ? 1 : 0); }

}  // namespace

Cache::Cache(const Path& path, std::string manifest_text, bool verify)
    : path_(std::filesystem::absolute(path)),
      manifest_text_(std::move(manifest_text)),
      manifest_(parse_manifest(manifest_text_, path_)),
      verify_(verify),
      is_local_(is_on_local_disk(path_)),
      starts_{0},
      files_(2 * manifest_.shards.size()),
      held_(files_.size()) {
  for (const ShardRef& shard : manifest_.shards) {
    starts_.push_back(starts_.back() + shard.samples);
  }
}

Cache::Cache(Manifest joined, std::vector<CachePart> parts)
    : path_(parts.at(0).cache->path()),
      manifest_(std::move(joined)),
      starts_{0},
      parts_(std::move(parts)) {
  for (std::size_t part = 0; part < parts_.size(); ++part) {
    for (std::size_t number = 0; const ShardRef& shard : parts_[part].cache->manifest().shards) {
      starts_.push_back(starts_.back() + shard.samples);
      owners_.push_back({part, number++});
    }
  }
}

Cache::~Cache() {
  for (const auto& file : files_) {
    delete file.load();
  }
}

Record Cache::find(std::int64_t number) const {
  const auto start = std::ranges::upper_bound(starts_, number) - 1;
  return {static_cast<std::size_t>(start - starts_.begin()), number - *start};
}

Slice Cache::samples_of(std::size_t shard) const { return {starts_[shard], starts_[shard + 1]}; }

const FileRef& Cache::ref_of(std::size_t shard, bool pixels) const {
  const ShardRef& files = manifest_.shards[shard];
  return pixels && files.pixels ? *files.pixels : files.annotations;
}

void Cache::hold(std::size_t shard, bool pixels, std::uint64_t bytes) {
  const Path file = ref_of(shard, pixels).in(path_);
  if (is_marked_damaged(file)) {
    fail_marked_damaged(file, repair_advice(path_, manifest_));
  }
  held_[slot_of(shard, pixels)] = std::make_shared<Pages>(file, bytes, is_local_);
}

const ShardFile& Cache::file(std::size_t shard, bool pixels) const {
  if (!parts_.empty()) {
    return parts_[owners_[shard].part].cache->file(owners_[shard].shard, pixels);
  }
  auto& slot = files_[slot_of(shard, pixels)];
  const ShardFile* file = slot.load(std::memory_order_acquire);
  if (file == nullptr) {
    auto opened = std::make_unique<const ShardFile>(
        path_, ref_of(shard, pixels), manifest_.shards[shard].samples, manifest_.fields, verify_,
        groups_, held_[slot_of(shard, pixels)]);
    if (slot.compare_exchange_strong(file, opened.get())) {
      file = opened.release();
    }
  }
  return *file;
}

const Column& Cache::column(std::size_t shard, std::size_t field) const {
  const std::size_t number = parts_.empty() ? field : parts_[part_of(shard)].fields[field].number;
  return *file(shard, manifest_.fields[field].kind == Kind::image).column(number);
}

const Renumbering* Cache::renumbering(std::size_t shard, std::size_t field) const {
  return parts_.empty() ? nullptr : parts_[part_of(shard)].fields[field].renumbering.get();
}

StoredValue Cache::value(Record record, std::size_t field, Reads* reads) const {
  const Column& own = column(record.shard, field);
  if (const Renumbering* numbers = renumbering(record.shard, field)) {
    return own.value(record.row, reads).with(numbers);
  }
  return own.value(record.row, reads);
}

const std::byte* Cache::plain_row(Record record, std::size_t field, std::size_t bytes,
                                  const Reads* reads) const {
  return renumbering(record.shard, field) != nullptr
             ? nullptr
             : column(record.shard, field).plain_row(record.row, bytes, reads);
}

std::string Cache::key(Record record) const {
  const auto* keys = file(record.shard, false).keys();
  if (keys == nullptr) {
    return {};
  }
  const StoredValue stored = keys->value(record.row);
  std::string key(static_cast<std::size_t>(stored.shape()[0]), '\0');
  stored.read(whole(stored.shape()), reinterpret_cast<std::byte*>(key.data()));
  return key;
}

void Cache::check_files() const {
  for (const FileRef& ref : manifest_.files()) {
    const Path file = ref.in(path_);
    std::error_code error;
    const std::uint64_t size = std::filesystem::file_size(file, error);
    if (error) {
      fail("cannot read {}: {}. {}", quote(file.native()), error.message(),
           repair_advice(path_, manifest_));
    }
    check_size(file, size, ref);
  }
}

}  // namespace dlcache
