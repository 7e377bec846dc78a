// A RepeatedOrder computes one epoch of samplers::RepeatedAugmentation without storing it. It
// decides users' batches, so it must stay the same in all releases.
//
// The indices are shuffled into a row, in which each is repeated: a a a b b b c c c. A "place" is
// an offset in that row. A global batch holds consecutive places, sorted by their remainder modulo
// the repeats: a b c a b c a b c. Ranks take consecutive parts of a global batch, so this deals a
// sample's repeats to different ranks without depending on how many ranks there are.
#pragma once

#include "dlcache/samplers.hpp"
#include "sampling/permutation.hpp"

namespace dlcache {

/// Returns the number of positions in an epoch. Throws std::invalid_argument for a wrong option.
std::int64_t checked_epoch_size(const samplers::RepeatedAugmentation& options,
                                std::int64_t samples);

class RepeatedOrder {
 public:
  /// The options must have been checked, and `samples` must be at least 1.
  RepeatedOrder(std::int64_t samples, const samplers::RepeatedAugmentation& options,
                std::int64_t global_batch, Random random);

  /// `position` must be below the size of an epoch.
  [[nodiscard]] std::int64_t index(std::int64_t position) const;

 private:
  [[nodiscard]] std::int64_t place_of(std::int64_t position) const;

  std::int64_t samples_, positions_, global_batch_;
  double repeats_;
  Permutation shuffle_;
};

}  // namespace dlcache
