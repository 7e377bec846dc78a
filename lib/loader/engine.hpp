// What is behind a Loader: it keeps the batches that its iterators will ask for in the making. Its
// methods are a Loader's, with more for the Python package. One thread uses it at a time.
#pragma once

#include <map>

#include "batch/array_batch.hpp"
#include "loader/epoch_tracker.hpp"
#include "loader/meter.hpp"
#include "loader/prefetcher.hpp"

namespace dlcache {

struct Delivery {
  /// As Epoch::number_of gives it.
  std::int64_t epoch = 0;
  Slice positions;
  /// One, or one for each sample if those are kept apart.
  std::vector<StagedBatch> batches;
};

class Engine {
 public:
  /// `apart` is as in ResolvedConfig.
  Engine(const Dataset& dataset, LoaderOptions options, bool has_map = false);

  [[nodiscard]] const Dataset& dataset() const { return dataset_; }
  [[nodiscard]] const ResolvedConfig& resolved() const { return *resolved_; }
  [[nodiscard]] const EpochTracker& tracker() const { return tracker_; }

  /// Without `samplers`, those are null.
  [[nodiscard]] std::string config(bool samplers) const;

  [[nodiscard]] std::int64_t size() const { return resolved_->order->batches(); }

  /// This rank's batches of indices in the epoch that the next iterator runs.
  [[nodiscard]] BatchSampler indices() const;

  /// Opens an iterator, which must be dropped in the end. EpochTracker has the rules for its epoch.
  IteratorId open();
  void drop(IteratorId id) noexcept;

  /// Gives an iterator its place and the present sampler, unless it has started already. With
  /// `counted`, it is an epoch at once.
  void start(IteratorId id, bool counted = false);

  /// These two start the iterator if need be. `wait` is true once `next` would not block.
  std::optional<Delivery> next(IteratorId id);
  bool wait(IteratorId id, std::chrono::milliseconds timeout);

  /// These two concern the current iterator's next batch, or else the first of the next epoch.
  Delivery peek();
  bool wait(std::chrono::milliseconds timeout);

  /// Another sample for a position whose own was refused `attempt` times.
  StagedBatch redraw(std::int64_t epoch, std::int64_t position, std::uint64_t attempt);

  /// Makes the batch of what a map returned for the samples with these indices.
  [[nodiscard]] StagedBatch collate(std::span<const ArrayValues> arrays,
                                    std::span<const std::int64_t> indices) const;

  void set_epoch(std::int64_t epoch);
  void set_transforms(std::vector<Transform> transforms);

  /// One of the two is set. It applies to the iterators that have not started.
  void set_sampler(std::optional<Sampler> sampler, std::optional<BatchSampler> batches);

  [[nodiscard]] std::string state_dict() const;
  void load_state_dict(std::string_view text);

  /// Counts the seconds that the caller has just spent on the last batch as waiting for it.
  void charge(double python, double upload) { meter_.charge(python, upload, Clock::now()); }

  std::string stats(bool reset);

  /// Once in its life: words for a consumer that was starved all through `patience` seconds.
  std::optional<std::string> starvation_warning(double patience);

  void close();

 private:
  /// What an iterator that has batches left makes them with.
  struct Pass {
    std::shared_ptr<const ResolvedConfig> resolved;
    /// Null while the iterator is idle.
    std::unique_ptr<Prefetcher> prefetcher;
  };

  /// These bring the prefetched batches in line with what will be asked for, if nothing changes:
  /// by one iterator, by the next one to start, or by all. With `wanted`, the first batch is made
  /// even where the options prefetch nothing.
  Prefetcher& look_ahead(IteratorId id, bool wanted);
  Prefetcher* look_ahead_of_next(bool wanted);
  void look_ahead();

  /// Makes `requests_` hold `count` batches from a place on, and then from `following` on.
  void list_requests(const ResolvedConfig& resolved, const Checkpoint& place,
                     const Checkpoint& following, std::int64_t count);

  /// The place of the batch that `peek` shows, and the iterator that will give it, if one will.
  [[nodiscard]] std::pair<Checkpoint, std::optional<IteratorId>> upcoming() const;

  /// Takes an iterator's prefetched batches for the next one to start.
  void retire(IteratorId id);

  /// Returns a configuration with other options. A null `order` is made from those.
  [[nodiscard]] std::shared_ptr<const ResolvedConfig> reconfigure(
      LoaderOptions options, std::shared_ptr<const Order> order) const;
  [[nodiscard]] int depth() const;
  void require_open() const;
  bool wait(Prefetcher& prefetcher, Clock::time_point asked, std::chrono::milliseconds timeout);

  Dataset dataset_;
  std::shared_ptr<const ResolvedConfig> resolved_;
  LoaderResources resources_;
  EpochTracker tracker_;
  std::map<IteratorId, Pass> passes_;
  /// Works for the next iterator to start, while no other looks that far ahead.
  std::unique_ptr<Prefetcher> unclaimed_;
  Meter meter_;
  /// The memory of the largest batch that these transforms have given.
  std::uint64_t largest_batch_bytes_ = 0;
  /// A new reading of the sampler never raises a chosen depth, since lowering it again is slow.
  int max_depth_ = kMaxPrefetched;
  bool warned_ = false;
  bool closed_ = false;
  std::vector<BatchRequest> requests_;
};

}  // namespace dlcache
