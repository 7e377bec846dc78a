// A BlockOrder computes one epoch of samplers::BlockShuffle without storing it. It decides users'
// batches, so it must stay the same in all releases.
//
// The indices are rotated by a random offset, so that blocks differ between epochs, and cut into
// blocks. The blocks are shuffled into a row, with any short block last. A "place" is an offset in
// that row. The row is cut into nearly equal groups, and places are shuffled within each group.
#pragma once

#include "dlcache/array.hpp"
#include "dlcache/samplers.hpp"
#include "sampling/permutation.hpp"

namespace dlcache {

class BlockOrder {
 public:
  /// `samples` must be at least 1.
  BlockOrder(std::int64_t samples, const samplers::BlockShuffle& options, Random random);

  [[nodiscard]] std::int64_t index(std::int64_t position) const;

  [[nodiscard]] std::int64_t block() const { return block_; }
  [[nodiscard]] std::int64_t groups() const { return groups_; }
  [[nodiscard]] std::int64_t group_of(std::int64_t position) const;

  /// Returns a group's positions, which are also its places. A group starts on a block boundary.
  [[nodiscard]] Slice group(std::int64_t number) const;

  /// Returns the sample index at a place in the row of blocks.
  [[nodiscard]] std::int64_t at(std::int64_t place) const;

 private:
  std::int64_t samples_, block_, blocks_, groups_, offset_;
  Permutation row_;
  Random within_;
};

}  // namespace dlcache
