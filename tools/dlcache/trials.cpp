#include "trials.hpp"

#include <algorithm>
#include <cmath>

#include "base/machine.hpp"
#include "base/stopwatch.hpp"
#include "dataset/dataset_impl.hpp"
#include "dataset/views.hpp"
#include "loader/options.hpp"

namespace dlcache::cli {
namespace {

/// Far beyond a processor's cache, and quick to read.
constexpr std::uint64_t kMaxHeld = std::uint64_t{1} << 30U;
constexpr std::int64_t kMaxTrialSamples = 1 << 20;

Trial run_trial(const Dataset& dataset, LoaderOptions options, int workers, double time) {
  options.num_workers = workers;
  Loader loader(dataset, std::move(options));
  const auto run = [&](double length, std::int64_t batches) {
    const auto start = Clock::now();
    for (; batches > 0 || seconds(Clock::now() - start) < length; --batches) {
      if (loader.remaining() == 0) {
        loader.start_epoch();
      }
      loader.next();
    }
    return parse_json(loader.stats(true), "the statistics");
  };
  run(time / 4, 2);
  const Json stats = run(time, 4);
  const double samples = stats["samples"];
  return {DatasetImpl::of(dataset)->options.cache, workers,
          samples / stats["seconds"]["elapsed"].get<double>(), stats["bottleneck"]};
}

/// The dataset's first samples in RAM, repeated up to `size`, and read by the time that it returns.
Dataset held_part(const DatasetImpl& disk, std::int64_t size) {
  const double share = static_cast<double>(std::min(kMaxHeld, available_memory() / 4)) /
                       static_cast<double>(disk.stored_bytes);
  const double count =
      std::ceil(std::min(share, 1.0) * static_cast<double>(disk.stored().rows.size()));
  Dataset part =
      DatasetImpl::open(disk.cache->path(), disk.cache->manifest_text(),
                        {.split = disk.options.split, .cache = CacheMode::ram, .verify = false},
                        static_cast<std::int64_t>(count));
  if (disk.mapping) {
    part = make_view(part, view_from_json(parse_json(disk.mapping->description, "the view")));
  }
  const DatasetImpl& held = *DatasetImpl::of(part);
  std::vector<std::int64_t> rows;
  for (std::int64_t index = 0; index < part.size() && (index < kMaxTrialSamples || rows.empty());
       ++index) {
    const std::size_t shard = held.find(index).shard;
    if (held.cache->file(shard, false).pages().held() > 0) {
      rows.push_back(index);
      for (const bool pixels : {false, held.cache->manifest().shards[shard].pixels.has_value()}) {
        for (Pages& pages = held.cache->file(shard, pixels).pages(); pages.load_more();) {
        }
      }
    }
  }
  for (std::size_t at = 0; std::ssize(rows) < size; ++at) {
    rows.push_back(rows.empty() ? 0 : rows[at]);
  }
  return part.subset(rows);
}

}  // namespace

std::vector<Trial> run_trials(const Dataset& disk, const LoaderOptions& options, double time,
                              const std::function<void(std::int64_t, std::int64_t)>& report) {
  const int cores = cores_for_this_rank();
  std::vector<int> counts;
  for (int workers = 1; workers < cores; workers *= 2) {
    counts.push_back(workers);
  }
  counts.push_back(cores);

  // From RAM the order costs nothing, and the user's may name samples that are not in the part.
  LoaderOptions plain = options;
  plain.batch_size = Order(take_order(plain), disk.size()).positions(0).size();
  plain.shuffle = plain.drop_last = true;
  plain.rank = 0;
  plain.world_size = 1;

  std::vector<Trial> trials;
  report(0, std::ssize(counts) + 1);
  const Trial streamed = run_trial(disk, options, cores, time);
  const Dataset part = held_part(*DatasetImpl::of(disk), plain.batch_size);
  for (const int workers : counts) {
    report(std::ssize(trials) + 1, std::ssize(counts) + 1);
    trials.push_back(run_trial(part, plain, workers, time));
  }
  trials.push_back(streamed);
  report(std::ssize(trials), std::ssize(trials));
  return trials;
}

}  // namespace dlcache::cli
