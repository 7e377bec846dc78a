// What all of a loader's epochs share of their order: how many positions there are, how they are
// filled, and which go to each of this rank's batches. Immutable.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dlcache/array.hpp"
#include "dlcache/samplers.hpp"

namespace dlcache {

/// As in LoaderOptions.
struct OrderOptions {
  std::int64_t batch_size = 1;
  bool shuffle = false;
  bool drop_last = false;
  std::optional<BatchSampler> batch_sampler = std::nullopt;
  std::optional<Sampler> sampler = std::nullopt;
  int rank = 0;
  int world_size = 1;
};

class Order {
 public:
  /// Throws std::invalid_argument for options that do not suit each other or the dataset.
  Order(OrderOptions options, std::int64_t samples);

  [[nodiscard]] const OrderOptions& options() const { return options_; }

  /// Those of all ranks in an epoch, without padding.
  [[nodiscard]] std::int64_t positions() const { return positions_; }

  /// Whether it differs between epochs.
  [[nodiscard]] bool is_random() const;

  /// Such as "shuffle". Two orders with the same name and positions fill those alike, as far as
  /// that can be known without the user's own indices or weights.
  [[nodiscard]] std::string name() const;

  /// Null unless the sampler is of this type.
  template <typename T>
  [[nodiscard]] const T* sampler() const {
    return options_.sampler ? std::get_if<T>(&*options_.sampler) : nullptr;
  }

  /// This rank's.
  [[nodiscard]] std::int64_t batches() const;

  /// Those from `positions()` on are padding.
  [[nodiscard]] Slice positions(std::int64_t batch) const;

 private:
  friend class Epoch;

  void take_batch_sampler(const BatchSampler& batches);
  void take_weights(const samplers::Weighted& weighted);

  OrderOptions options_;
  std::int64_t samples_;
  std::int64_t positions_;
  /// With a batch sampler: each batch's first position, and then the total.
  std::vector<std::int64_t> starts_;
  /// With weights: their running sums.
  std::vector<double> sums_;
};

}  // namespace dlcache
