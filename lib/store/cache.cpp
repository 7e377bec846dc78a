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
  return *file(shard, manifest_.fields[field].kind == Kind::image).column(field);
}

StoredValue Cache::value(Record record, std::size_t field, Reads* reads) const {
  return column(record.shard, field).value(record.row, reads);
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
