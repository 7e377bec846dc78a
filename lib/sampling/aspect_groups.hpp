// These types compute the epochs of samplers::GroupByAspect. They decide users' batches, so they
// must stay the same in all releases. They are immutable, so any thread may use them.
//
// The groups lie in a row, from the tallest images to the widest. A "place" is an offset in that
// row. An epoch shuffles the samples within each group, cuts the row into global batches, and
// shuffles the batches. So only a batch that lies across the end of a group has more than one.
#pragma once

#include <functional>
#include <vector>

#include "dlcache/array.hpp"
#include "dlcache/samplers.hpp"
#include "sampling/permutation.hpp"

namespace dlcache {

/// Returns the width over the height of the sample with this index.
using AspectRatioOf = std::function<double(std::int64_t)>;

/// Holds the samples of each group, which are the same in all epochs.
class AspectGroups {
 public:
  /// Calls `ratio_of` once for each sample. If it is empty, all samples are one group. Throws
  /// std::invalid_argument for a wrong option.
  AspectGroups(std::int64_t samples, const samplers::GroupByAspect& options,
               const AspectRatioOf& ratio_of);

  [[nodiscard]] std::int64_t samples() const { return starts_.back(); }

  /// Returns all places of the group that has this place.
  [[nodiscard]] Slice group_at(std::int64_t place) const;

  /// Returns the sample index at a place in the unshuffled row.
  [[nodiscard]] std::int64_t at(std::int64_t place) const {
    return row_.empty() ? place : row_[static_cast<std::size_t>(place)];
  }

 private:
  /// Holds each group's first place, and then the total.
  std::vector<std::int64_t> starts_;
  /// This is empty if there were no ratios to sort by.
  std::vector<std::int64_t> row_;
};

/// Computes one epoch without storing it.
class AspectOrder {
 public:
  /// `groups` must outlive this, and have at least one sample.
  AspectOrder(const AspectGroups& groups, std::int64_t global_batch, Random random);

  /// Positions past the epoch's end are padding, and repeat the samples of its last batch.
  [[nodiscard]] std::int64_t index(std::int64_t position) const;

  /// Draws a sample from the group of the one at `position`.
  [[nodiscard]] std::int64_t partner(std::int64_t position, Random random) const;

 private:
  [[nodiscard]] std::int64_t place_of(std::int64_t position) const;

  const AspectGroups* groups_;
  std::int64_t global_batch_;
  /// The number of batches before the epoch's last one, and the size of that one.
  std::int64_t full_batches_, last_size_;
  /// This many batches lie before the last one in the row. It is random, so that `drop_last` does
  /// not always leave out the same group.
  std::int64_t last_slot_;
  Permutation slots_;
  Random within_;
};

}  // namespace dlcache
