#include "store/residency.hpp"

#include <fstream>
#include <thread>

#include "base/fork.hpp"
#include "base/machine.hpp"
#include "base/thread_pool.hpp"

namespace dlcache {
namespace {

struct HeldFile {
  std::size_t shard;
  bool pixels;
  std::uint64_t size;
};

/// Calls `step` on each file until it returns false, and holds the cache only meanwhile.
void for_each_file(const std::weak_ptr<const Cache>& weak, std::span<const HeldFile> files,
                   bool (*step)(const ShardFile&)) {
  for (const HeldFile& file : files) {
    for (bool more = true; more;) {
      // Without a pause, another thread's mmap would wait for all the steps.
      std::this_thread::sleep_for(std::chrono::microseconds(100));
      const auto cache = weak.lock();
      if (!cache) {
        return;
      }
      try {
        more = step(cache->file(file.shard, file.pixels));
      } catch (const std::exception&) {
        more = false;  // Whoever needs this file meets the same error, and can report it.
      }
    }
  }
}

/// Each file takes a mapping for as long as its cache is open. A process that has used up its
/// mappings cannot even allocate memory, so an eighth of them is left to the rest of it.
void claim_mappings(const std::shared_ptr<Cache>& cache, std::size_t count) {
  using Claim = std::pair<std::weak_ptr<const Cache>, std::size_t>;
  static constinit std::vector<Claim>* claims = nullptr;  // Threads may use it during the exit.
  std::size_t limit = SIZE_MAX;
  std::ifstream("/proc/sys/vm/max_map_count") >> limit;
  const std::scoped_lock lock(fork_safe_mutex());
  claims = claims != nullptr ? claims : new std::vector<Claim>;
  std::erase_if(*claims, [](const Claim& claim) { return claim.first.expired(); });
  std::size_t taken = 0;
  for (const Claim& claim : *claims) {
    taken += claim.second;
  }
  if (taken + count > limit - (limit / 8)) {
    fail(
        "{} needs to map {}, and other open datasets have mapped {}. That is too many for a "
        "vm.max_map_count of {}. Raise the limit with `sysctl -w vm.max_map_count={}`, or open "
        "fewer datasets at once",
        quote(cache->path().native()), counted(count, "file"), taken, limit, 2 * (taken + count));
  }
  claims->emplace_back(cache, count);
}

std::uint64_t bytes_to_hold(const DatasetOptions& options, std::uint64_t size,
                            std::uint64_t available) {
  const std::uint64_t usual = options.cache == CacheMode::ram ? size : usual_budget(available);
  return std::min(size, options.ram_budget.value_or(options.cache == CacheMode::disk ? 0 : usual));
}

}  // namespace

std::uint64_t apply_cache_mode(const std::shared_ptr<Cache>& cache, std::span<const Rows> splits,
                               DatasetOptions& options) {
  std::vector<HeldFile> files;
  const auto& shards = cache->manifest().shards;
  for (std::size_t shard = 0; shard < shards.size(); ++shard) {
    const Slice samples = cache->samples_of(shard);
    if (std::ranges::any_of(splits, [&](const Rows& rows) { return rows.overlaps(samples); })) {
      files.push_back({shard, false, shards[shard].annotations.size});
      if (const auto& pixels = shards[shard].pixels) {
        files.push_back({shard, true, pixels->size});
      }
    }
  }
  claim_mappings(cache, files.size());
  std::uint64_t size = 0;
  for (const HeldFile& file : files) {
    size += file.size;
  }
  const std::uint64_t available = available_memory();
  const std::uint64_t held = bytes_to_hold(options, size, available);
  if (held > available) {
    fail(R"({} needs {} with {}, but only {} of memory is available. Use cache="auto", or a )"
         "ram_budget that fits",
         quote(cache->path().native()), human_bytes(held),
         options.ram_budget ? "this ram_budget" : R"(cache="ram")", human_bytes(available));
  }
  const bool whole = held == size && (size > 0 || options.cache != CacheMode::disk);
  options.cache = whole ? CacheMode::ram : CacheMode::disk;
  options.ram_budget = whole ? std::nullopt : std::optional(held);
  for (const HeldFile& file : files) {
    const double share = static_cast<double>(held) / static_cast<double>(size);
    const auto pages =
        static_cast<std::uint64_t>(share * static_cast<double>(file.size)) / Pages::kAlignment;
    cache->hold(file.shard, file.pixels, whole ? file.size : pages * Pages::kAlignment);
  }
  start_thread("dlcache-holder", [weak = std::weak_ptr(cache), files = std::move(files)] {
    for_each_file(weak, files, [](const ShardFile& file) {
      file.read_light_columns_ahead();
      return false;
    });
    for_each_file(weak, files, [](const ShardFile& file) { return file.pages().load_more(); });
  }).detach();
  return size;
}

}  // namespace dlcache
