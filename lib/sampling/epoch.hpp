// An Epoch computes which sample comes at each position, and that sample's random numbers. It
// decides users' batches, so it must stay the same in all releases.
#pragma once

#include <cstdint>
#include <optional>

#include "sampling/aspect_groups.hpp"
#include "sampling/block_shuffle.hpp"
#include "sampling/order.hpp"
#include "sampling/permutation.hpp"
#include "sampling/repeated_augmentation.hpp"

namespace dlcache {

class Epoch {
 public:
  /// `order` must outlive this.
  Epoch(const Order& order, std::uint64_t seed, std::int64_t number);

  /// Returns the `number` for a pass over an epoch. The first pass (`repeat` 0) uses the epoch's
  /// own number, and each later pass uses a number that no epoch has.
  static std::int64_t number_of(std::int64_t epoch, std::int64_t repeat);

  /// Returns the sample at `position`. Padding positions wrap around to the epoch's first samples.
  /// With GroupByAspect, they repeat those of its last batch.
  [[nodiscard]] std::int64_t index(std::int64_t position) const;

  /// Draws a sample to mix into the one at `position`, or to replace it. It never returns a sample
  /// that the sampler leaves out.
  [[nodiscard]] std::int64_t partner(std::int64_t position, Random random) const;

  /// Returns the replacement for a position whose sample was rejected `attempt` times.
  [[nodiscard]] std::int64_t index(std::int64_t position, std::uint64_t attempt) const;

  /// Returns the sample's random stream. Each transform takes its own branch of it.
  [[nodiscard]] Random draws(std::int64_t position, std::uint64_t attempt = 0) const {
    return key(kDraws, position, attempt);
  }

  /// Returns null unless the sampler is BlockShuffle.
  [[nodiscard]] const BlockOrder* blocks() const { return blocks_ ? &*blocks_ : nullptr; }

 private:
  /// The first word of a key says what its numbers are for.
  static constexpr std::uint64_t kOrder = 1;
  static constexpr std::uint64_t kDraws = 2;
  static constexpr std::uint64_t kPicks = 3;
  static constexpr std::uint64_t kRepeats = 4;

  [[nodiscard]] Random key(std::uint64_t use, std::int64_t position, std::uint64_t attempt) const {
    return {use, seed_, number_, static_cast<std::uint64_t>(position), attempt};
  }

  [[nodiscard]] std::int64_t weighted(Random random) const;

  const Order* order_;
  std::uint64_t seed_;
  std::uint64_t number_;
  std::optional<Permutation> shuffle_;
  std::optional<BlockOrder> blocks_;
  std::optional<RepeatedOrder> repeated_;
  std::optional<AspectOrder> grouped_;
};

}  // namespace dlcache
