#include "sampling/block_shuffle.hpp"

#include <algorithm>

#include "base/arrays.hpp"

namespace dlcache {

BlockOrder::BlockOrder(std::int64_t samples, const samplers::BlockShuffle& options, Random random)
    : samples_(samples),
      block_(std::min(options.block, samples)),
      blocks_(divide_up(samples, block_)),
      groups_(divide_up(blocks_, options.mix)),
      offset_(random.branch(0).below(samples)),
      row_(samples / block_, random.branch(1)),
      within_(random.branch(2)) {}

// The first `blocks_ % groups_` groups have one block more than the rest.

std::int64_t BlockOrder::group_of(std::int64_t position) const {
  const std::int64_t least = blocks_ / groups_;
  const std::int64_t slot = position / block_;
  return std::max(slot / (least + 1), (slot - (blocks_ % groups_)) / least);
}

Slice BlockOrder::group(std::int64_t number) const {
  const auto start = [&](std::int64_t n) {
    return block_ * ((n * (blocks_ / groups_)) + std::min(n, blocks_ % groups_));
  };
  return {start(number), std::min(start(number + 1), samples_)};
}

std::int64_t BlockOrder::at(std::int64_t place) const {
  const std::int64_t slot = place / block_;
  const std::int64_t block = slot < samples_ / block_ ? row_(slot) : slot;
  return ((block * block_) + (place % block_) + offset_) % samples_;
}

std::int64_t BlockOrder::index(std::int64_t position) const {
  const std::int64_t number = group_of(position);
  const Slice places = group(number);
  const Permutation shuffle(places.size(), within_.branch(static_cast<std::uint64_t>(number)));
  return at(places.start + shuffle(position - places.start));
}

}  // namespace dlcache
