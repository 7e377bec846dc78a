#include "store/verify.hpp"

#include <deque>
#include <set>

#include "base/thread_pool.hpp"
#include "store/damage.hpp"
#include "store/rows.hpp"

namespace dlcache {
namespace {

constexpr std::int64_t kMaxListed = 1000;

void check_row(const ShardFile& file, std::size_t fields, std::int64_t row) {
  for (std::size_t field = 0; field <= fields; ++field) {
    if (const Column* column = file.column(field)) {
      column->value(row).check();
    }
  }
}

/// Checks one file through a mapping of its own, which is gone when it is done.
class FileCheck final : public Job {
 public:
  FileCheck(std::shared_ptr<const Cache> cache, std::size_t shard, FileRef ref)
      : cache_(std::move(cache)), shard_(shard), ref_(std::move(ref)) {
    damage_.path = ref_.in(cache_->path());
  }

  [[nodiscard]] std::uint64_t size() const { return ref_.size; }
  [[nodiscard]] const DamagedFile& damage() const { return damage_; }

 private:
  /// False if `body` found damage.
  template <typename Body>
  bool passes(const Body& body) {
    try {
      body();
      return true;
    } catch (const Error& error) {
      if (damage_.message.empty()) {
        damage_.message = without_advice(error);
      }
      return false;
    }
  }

  std::size_t prepare() override {
    const auto& fields = cache_->manifest().fields;
    const Slice samples = cache_->samples_of(shard_);
    GroupCache groups;
    std::optional<ShardFile> file;
    passes([&] { file.emplace(cache_->path(), ref_, samples.size(), fields, true, groups); });
    for (std::int64_t row = 0; row < samples.size(); ++row) {
      if (!file && damage_.count >= kMaxListed) {
        damage_.count += samples.size() - row;  // Only the manifest vouches for that many.
        break;
      }
      const bool sound = file && passes([&] { check_row(*file, fields.size(), row); });
      if (!sound && damage_.count++ < kMaxListed) {
        DamagedSample& sample =
            damage_.samples.emplace_back(DamagedSample{samples.start + row, {}});
        passes([&] { sample.key = cache_->key({shard_, row}); });
      }
    }
    if (file) {
      passes([&] { file->check_padding(); });
    }
    return 0;
  }

  std::shared_ptr<const Cache> cache_;
  std::size_t shard_;
  FileRef ref_;
  DamagedFile damage_;
};

}  // namespace

std::vector<DamagedFile> verify_cache(const std::shared_ptr<const Cache>& cache, int jobs,
                                      const std::function<void(std::uint64_t)>& on_progress) {
  const Manifest& manifest = cache->manifest();
  JobQueue queue(jobs);
  std::deque<std::shared_ptr<FileCheck>> checks;
  for (std::size_t shard = 0; shard < manifest.shards.size(); ++shard) {
    const ShardRef& files = manifest.shards[shard];
    for (const auto& ref : {std::optional(files.annotations), files.pixels}) {
      if (ref) {
        queue.push(checks.emplace_back(std::make_shared<FileCheck>(cache, shard, *ref)));
      }
    }
  }
  std::vector<DamagedFile> damaged;
  for (std::uint64_t bytes = 0; !checks.empty(); checks.pop_front()) {
    FileCheck& check = *checks.front();
    while (!queue.wait(check, std::chrono::milliseconds(100))) {
      on_progress(bytes);
    }
    check.rethrow();
    on_progress(bytes += check.size());
    if (check.damage().message.empty()) {
      unmark_damaged(check.damage().path);
    } else {
      damaged.push_back(check.damage());
    }
  }
  for (const auto& [name, split] : manifest.splits) {
    try {
      Rows::of_split(cache->path(), split, manifest.samples());
    } catch (const Error& error) {
      damaged.push_back(
          {split.list.value_or(FileRef()).in(cache->path()), without_advice(error), 0, {}});
    }
  }
  return damaged;
}

std::vector<CacheFile> distinct_files(const Manifest& manifest) {
  std::vector<CacheFile> files;
  std::set<Path> seen;
  const auto add = [&](const std::optional<FileRef>& ref, std::int64_t samples) {
    if (ref && seen.insert(ref->in({})).second) {
      files.push_back({*ref, samples});
    }
  };
  for (const ShardRef& shard : manifest.shards) {
    add(shard.pixels, shard.samples);
    add(shard.annotations, shard.samples);
  }
  for (const auto& [name, split] : manifest.splits) {
    add(split.list, split.samples);
  }
  return files;
}

std::optional<std::string> find_damage(const Path& cache, const Manifest& manifest,
                                       const CacheFile& file, const StopPoint& stop, bool pixels) {
  try {
    if (file.ref.extension == FileRef::kSplit) {
      Rows::of_split(cache, {file.samples, {}, file.ref}, manifest.samples());
      return std::nullopt;
    }
    GroupCache groups;
    const ShardFile shard(cache, file.ref, file.samples, manifest.fields, true, groups);
    if (pixels || file.ref.extension != FileRef::kPixels) {
      for (std::int64_t row = 0; row < file.samples; ++row) {
        stop();
        check_row(shard, manifest.fields.size(), row);
      }
      shard.check_padding();
    }
    return std::nullopt;
  } catch (const Error& error) {
    return without_advice(error);
  }
}

}  // namespace dlcache
