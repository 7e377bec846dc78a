// An Order holds what is the same in all of a loader's epochs: how many positions there are, how
// samples are chosen for them, and which go to each of this rank's batches. It is immutable.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dlcache/array.hpp"
#include "dlcache/samplers.hpp"
#include "sampling/aspect_groups.hpp"

namespace dlcache {

/// These options have the same meanings as in LoaderOptions.
struct OrderOptions {
  std::int64_t batch_size = 1;
  bool shuffle = false;
  bool drop_last = false;
  std::optional<BatchSampler> batch_sampler = std::nullopt;
  std::optional<Sampler> sampler = std::nullopt;
  int rank = 0;
  int world_size = 1;
};

/// How far an epoch has come: the next batch, and the position at which it starts on rank 0.
struct EpochOffset {
  std::int64_t batch = 0;
  std::int64_t position = 0;
};

class Order {
 public:
  /// Throws std::invalid_argument for options that do not suit each other or the dataset. Only
  /// GroupByAspect calls `ratio_of`, and only here. Without it, the batches have the right sizes
  /// but are not grouped.
  Order(OrderOptions options, std::int64_t samples, const AspectRatioOf& ratio_of = {});

  [[nodiscard]] const OrderOptions& options() const { return options_; }

  /// Returns the number of positions in an epoch, over all ranks and without padding.
  [[nodiscard]] std::int64_t positions() const { return positions_; }

  /// Returns whether the order differs between epochs.
  [[nodiscard]] bool is_random() const;

  /// Returns a name such as "shuffle". Two orders with the same name and `positions()` choose the
  /// same samples, unless the user's own indices or weights differ. RepeatedAugmentation and
  /// GroupByAspect also depend on `global_batch()`.
  [[nodiscard]] std::string name() const;

  /// Returns the sampler if it is a T, and otherwise null.
  template <typename T>
  [[nodiscard]] const T* sampler() const {
    return options_.sampler ? std::get_if<T>(&*options_.sampler) : nullptr;
  }

  /// Returns a checksum of the user's own indices or weights, if there are any.
  [[nodiscard]] const std::optional<std::string>& checksum() const { return checksum_; }

  /// Returns the number of samples in a full batch of all ranks together.
  [[nodiscard]] std::int64_t global_batch() const {
    return options_.batch_size * options_.world_size;
  }

  /// Returns the number of global batches in an epoch.
  [[nodiscard]] std::int64_t steps() const { return steps_; }

  /// Returns where a global batch starts. If `batch` is `steps()`, this is the epoch's end.
  [[nodiscard]] EpochOffset step(std::int64_t batch) const;

  /// Returns the number of this rank's batches. It is less than `steps()` only if the last global
  /// batch has too few samples to give one to each rank.
  [[nodiscard]] std::int64_t batches() const { return batches_from({}); }
  [[nodiscard]] std::int64_t batches_from(EpochOffset first) const;

  /// Returns this rank's positions in a batch. Those from `positions()` on are padding. An offset
  /// that was saved with another number of ranks may start the last batch at another position.
  [[nodiscard]] Slice positions(std::int64_t batch) const { return positions(step(batch)); }
  [[nodiscard]] Slice positions(EpochOffset at) const;

  /// Returns the number of samples in this rank's largest batch.
  [[nodiscard]] std::int64_t largest_batch() const { return largest_batch_; }

 private:
  friend class Epoch;

  void take_batch_sampler(const BatchSampler& batches);
  void take_weights(const samplers::Weighted& weighted);
  void divide_into_batches();

  OrderOptions options_;
  std::int64_t samples_;
  std::int64_t positions_;
  std::int64_t steps_ = 0;
  /// Without a batch sampler, the last global batch starts at this position.
  std::int64_t last_start_ = 0;
  std::int64_t largest_batch_ = 0;
  std::optional<std::string> checksum_;
  /// With a batch sampler, this holds each batch's first position, and then the total.
  std::vector<std::int64_t> starts_;
  /// With a Weighted sampler, this holds the running sums of the weights.
  std::vector<double> sums_;
  /// This is set only with a GroupByAspect sampler.
  std::optional<AspectGroups> aspect_groups_;
};

}  // namespace dlcache
