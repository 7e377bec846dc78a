// What is behind a Loader: where it is in its epochs, and what it expects next. Its methods are a
// Loader's, with more for the Python package. One thread uses it at a time.
#pragma once

#include "loader/meter.hpp"
#include "loader/prefetcher.hpp"
#include "loader/resume.hpp"

namespace dlcache {

struct Delivery {
  std::int64_t epoch = 0;
  Slice positions;
  /// One, or one for each sample if those are kept apart.
  std::vector<StagedBatch> batches;
};

class Engine {
 public:
  /// `apart` is as in Recipe.
  Engine(const Dataset& dataset, LoaderOptions options, bool apart = false);

  [[nodiscard]] const Dataset& dataset() const { return dataset_; }
  [[nodiscard]] const Recipe& recipe() const { return *recipe_; }

  /// Without `samplers`, those are null.
  [[nodiscard]] std::string config(bool samplers) const;

  [[nodiscard]] std::int64_t size() const { return recipe_->order->batches(); }
  [[nodiscard]] std::int64_t remaining() const { return left_; }

  void start_epoch();
  std::optional<Delivery> next();
  Delivery peek();
  bool wait(std::chrono::milliseconds timeout);

  /// Another sample for a position whose own was refused `attempt` times.
  StagedBatch redraw(std::int64_t epoch, std::int64_t position, std::uint64_t attempt);

  void set_epoch(std::int64_t epoch);
  void set_transforms(std::vector<Transform> transforms);
  void set_sampler(Sampler sampler);
  void set_batch_sampler(BatchSampler batches);

  [[nodiscard]] std::string state_dict() const;
  void load_state_dict(std::string_view text);

  /// Counts the seconds that the caller has just spent on the last batch as waiting for it.
  void charge(double python, double upload) { meter_.charge(python, upload, Clock::now()); }

  std::string stats(bool reset);

  /// Once in its life: words for a consumer that was starved all through `patience` seconds.
  std::optional<std::string> complaint(double patience);

  void close();

 private:
  /// Brings the prefetched batches in line with what will be asked for, if nothing changes. With
  /// `wanted`, the first is made even where the options prefetch nothing.
  void look_ahead(bool wanted = false);

  /// The epoch and the batch that come after so many others. There is at least one in an epoch.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> upcoming(std::int64_t skipped) const;

  void replace_sampler(std::optional<Sampler> sampler, std::optional<BatchSampler> batches);
  void end_epoch();

  Dataset dataset_;
  std::shared_ptr<const Recipe> recipe_;
  Prefetcher prefetcher_;
  Meter meter_;
  /// Whether an epoch was started, and its end has not been shown.
  bool running_ = false;
  std::int64_t epoch_ = 0;
  /// Batches of `epoch_` not yet delivered.
  std::int64_t left_ = 0;
  /// Where `start_epoch` goes on.
  Bookmark next_;
  bool complained_ = false;
  bool closed_ = false;
  std::vector<BatchRequest> requests_;
};

}  // namespace dlcache
