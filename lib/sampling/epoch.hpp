// An epoch as a function: which sample comes at each position, and its random numbers. It decides
// users' batches, and must stay the same in all releases.
#pragma once

#include <cstdint>
#include <optional>

#include "sampling/block_shuffle.hpp"
#include "sampling/order.hpp"
#include "sampling/permutation.hpp"

namespace dlcache {

class Epoch {
 public:
  /// `order` must outlive this.
  Epoch(const Order& order, std::uint64_t seed, std::int64_t number);

  /// The number for a pass over an epoch. The first pass has the epoch's own, and any other has one
  /// that no epoch has.
  static std::int64_t number_of(std::int64_t epoch, std::int64_t repeat);

  /// Padding starts again with the epoch's first samples.
  [[nodiscard]] std::int64_t index(std::int64_t position) const;

  /// A sample to mix into the one at `position`, or to replace it. It is one that the order can
  /// give, so that none is let in that a sampler leaves out.
  [[nodiscard]] std::int64_t partner(std::int64_t position, Random random) const;

  /// The sample for a position whose own was refused `attempt` times.
  [[nodiscard]] std::int64_t index(std::int64_t position, std::uint64_t attempt) const;

  /// Each transform takes its own branch of this.
  [[nodiscard]] Random draws(std::int64_t position, std::uint64_t attempt = 0) const {
    return key(kDraws, position, attempt);
  }

  /// Null unless the sampler is BlockShuffle.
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
};

}  // namespace dlcache
