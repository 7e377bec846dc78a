// Implements a Loader: it prefetches the batches that its iterators will ask for. Its methods are a
// Loader's, with more for the Python package. One thread uses it at a time.
#pragma once

#include <map>

#include "batch/array_batch.hpp"
#include "loader/epoch_tracker.hpp"
#include "loader/meter.hpp"
#include "loader/prefetcher.hpp"

namespace dlcache {

/// A finished batch, with its place in the run.
struct Delivery {
  /// This is the number that `Epoch::number_of` gives to the pass over the epoch.
  std::int64_t epoch = 0;
  Slice positions;
  /// This holds one batch or, unless the workers collate, a batch for each sample.
  std::vector<StagedBatch> batches;
};

class Engine {
 public:
  Engine(const Dataset& dataset, LoaderOptions options,
         Collation collation = Collation::by_workers);

  [[nodiscard]] const Dataset& dataset() const { return dataset_; }
  [[nodiscard]] const ResolvedConfig& resolved() const { return *resolved_; }
  [[nodiscard]] const EpochTracker& tracker() const { return tracker_; }

  /// Returns the configuration as JSON. The samplers in it are null unless `samplers` is set.
  [[nodiscard]] std::string config(bool samplers) const;

  [[nodiscard]] std::int64_t size() const { return resolved_->order->batches(); }

  /// Returns this rank's batches of indices, for the epoch that the next iterator will run.
  [[nodiscard]] BatchSampler indices() const;

  /// Opens an iterator, which the caller must later `drop`. EpochTracker decides its epoch.
  IteratorId open();
  void drop(IteratorId id) noexcept;

  /// Gives an iterator its place and the current sampler, unless it has started already. With
  /// `counted`, it uses up its epoch at once, instead of at its second batch.
  void start(IteratorId id, bool counted = false);

  /// These two start the iterator if need be. `wait` returns true once `next` would not block.
  std::optional<Delivery> next(IteratorId id);
  bool wait(IteratorId id, std::chrono::milliseconds timeout);

  /// Returns the current iterator's next batch, or else the next epoch's first, without consuming
  /// it. This `wait` returns true once `peek` would not block.
  Delivery peek();
  bool wait(std::chrono::milliseconds timeout);

  /// Returns a replacement sample for a position whose samples were rejected `attempt` times.
  StagedBatch redraw(std::int64_t epoch, std::int64_t position, std::uint64_t attempt);

  /// Makes the batch of what a map returned for the samples with these indices.
  [[nodiscard]] StagedBatch collate(std::span<const ArrayValues> arrays,
                                    std::span<const std::int64_t> indices) const;

  void set_epoch(std::int64_t epoch);
  void set_transforms(std::vector<Transform> transforms);

  /// Exactly one of the two must be set. It applies to the iterators that have not started.
  void set_sampler(std::optional<Sampler> sampler, std::optional<BatchSampler> batches);

  [[nodiscard]] std::string state_dict() const;
  void load_state_dict(std::string_view text);

  /// Adds the seconds that the caller has just spent finishing the last batch to the wait for it.
  void charge(double python, double upload) { meter_.charge(python, upload, Clock::now()); }

  std::string stats(bool reset);

  /// Returns a warning, at most once, if the consumer was starved over `patience` seconds.
  std::optional<std::string> starvation_warning(double patience);

  void close();

 private:
  /// The configuration and the prefetcher of an iterator that has batches left.
  struct Pass {
    std::shared_ptr<const ResolvedConfig> resolved;
    /// This is null while the iterator is idle.
    std::unique_ptr<Prefetcher> prefetcher;
  };

  /// These prefetch what will be asked for if nothing changes: by one iterator, by the next one to
  /// start, or by all. With `wanted`, the first batch is made even if the options prefetch nothing.
  Prefetcher& look_ahead(IteratorId id, bool wanted);
  Prefetcher* look_ahead_of_next(bool wanted);
  void look_ahead();

  /// Fills `requests_` with `count` batches: the rest of `place`'s epoch, then from `following` on.
  void list_requests(const ResolvedConfig& resolved, const Checkpoint& place,
                     const Checkpoint& following, std::int64_t count);

  /// Returns the place of the batch that `peek` shows, and the iterator, if any, that will give it.
  [[nodiscard]] std::pair<Checkpoint, std::optional<IteratorId>> upcoming() const;

  /// Hands an iterator's prefetched batches over to the next iterator to start.
  void retire(IteratorId id);

  /// Returns a configuration with other options. If `order` is null, it is made from those options.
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
  /// This prefetches for the next iterator to start, while no running one looks that far ahead.
  std::unique_ptr<Prefetcher> unclaimed_;
  Meter meter_;
  /// This is the memory of the largest batch that the current transforms have given.
  std::uint64_t largest_batch_bytes_ = 0;
  /// Setting a new sampler never raises an automatic prefetch depth, as lowering it again is slow.
  int max_depth_ = kMaxPrefetched;
  bool warned_ = false;
  bool closed_ = false;
  std::vector<BatchRequest> requests_;
};

}  // namespace dlcache
