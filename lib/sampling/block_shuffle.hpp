// One epoch of samplers::BlockShuffle, computed and not stored. It decides users' batches, and must
// stay the same in all releases.
//
// The indices are turned round by a random offset, so that blocks differ between epochs, and cut
// into blocks. Those are shuffled into a row, with a short one last. The row is cut into groups of
// nearly equal size, and each group's places are shuffled among its positions.
#pragma once

#include "dlcache/array.hpp"
#include "dlcache/samplers.hpp"
#include "sampling/permutation.hpp"

namespace dlcache {

class BlockOrder {
 public:
  /// There is at least one sample.
  BlockOrder(std::int64_t samples, const samplers::BlockShuffle& options, Random random);

  [[nodiscard]] std::int64_t index(std::int64_t position) const;

  [[nodiscard]] std::int64_t block() const { return block_; }
  [[nodiscard]] std::int64_t groups() const { return groups_; }
  [[nodiscard]] std::int64_t group_of(std::int64_t position) const;

  /// A group's positions, which are also its places in the row. It starts with a block.
  [[nodiscard]] Slice group(std::int64_t number) const;

  /// The index at a place in the row of blocks.
  [[nodiscard]] std::int64_t at(std::int64_t place) const;

 private:
  std::int64_t samples_, block_, blocks_, groups_, offset_;
  Permutation row_;
  Random within_;
};

}  // namespace dlcache
