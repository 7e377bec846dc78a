#include "sampling/epoch.hpp"

#include <algorithm>

namespace dlcache {

Epoch::Epoch(const Order& order, std::uint64_t seed, std::int64_t number)
    : order_(&order), seed_(seed), number_(static_cast<std::uint64_t>(number)) {
  if (order.samples_ == 0) {
    return;
  }
  const Random random{kOrder, seed_, number_};
  if (order.options().shuffle) {
    shuffle_.emplace(order.samples_, random);
  } else if (const auto* blocks = order.sampler<samplers::BlockShuffle>()) {
    blocks_.emplace(order.samples_, *blocks, random);
  } else if (const auto* repeated = order.sampler<samplers::RepeatedAugmentation>()) {
    repeated_.emplace(order.samples_, *repeated, order.global_batch(), random);
  } else if (order.aspect_groups_) {
    grouped_.emplace(*order.aspect_groups_, order.global_batch(), random);
  }
}

std::int64_t Epoch::number_of(std::int64_t epoch, std::int64_t repeat) {
  constexpr std::int64_t kPastAllEpochs = std::int64_t{1} << 61;
  Random random{kRepeats, static_cast<std::uint64_t>(epoch), static_cast<std::uint64_t>(repeat)};
  return repeat == 0 ? epoch : kPastAllEpochs + random.below(kPastAllEpochs);
}

std::int64_t Epoch::weighted(Random random) const {
  // The draw stays below the total, so that trailing weights of 0 are never reached.
  const auto& sums = order_->sums_;
  return std::ranges::upper_bound(sums, random.uniform(0, sums.back())) - sums.begin();
}

std::int64_t Epoch::index(std::int64_t position) const {
  const Order& order = *order_;
  if (!order.sums_.empty()) {
    return weighted(key(kPicks, position, 0));
  }
  if (grouped_) {
    return grouped_->index(position);
  }
  position %= order.positions();
  if (const auto& batches = order.options().batch_sampler) {
    const auto start = std::ranges::upper_bound(order.starts_, position) - 1;
    return (*batches)[static_cast<std::size_t>(start - order.starts_.begin())]
                     [static_cast<std::size_t>(position - *start)];
  }
  if (const auto* indices = order.sampler<std::vector<std::int64_t>>()) {
    return (*indices)[static_cast<std::size_t>(position)];
  }
  if (blocks_) {
    return blocks_->index(position);
  }
  if (repeated_) {
    return repeated_->index(position);
  }
  return shuffle_ ? (*shuffle_)(position) : position;
}

std::int64_t Epoch::partner(std::int64_t position, Random random) const {
  if (!order_->sums_.empty()) {
    return weighted(random);
  }
  if (blocks_) {
    const Slice places = blocks_->group(blocks_->group_of(position % order_->positions()));
    return blocks_->at(places.start + random.below(places.size()));
  }
  if (grouped_) {
    return grouped_->partner(position, random);
  }
  const std::int64_t drawn = random.below(order_->positions());
  return shuffle_ ? drawn : index(drawn);
}

std::int64_t Epoch::index(std::int64_t position, std::uint64_t attempt) const {
  // A group of rare shapes may have no sample that a map accepts.
  constexpr std::uint64_t kAttemptsInGroup = 20;
  if (grouped_ && attempt > kAttemptsInGroup) {
    return key(kPicks, position, attempt).below(order_->samples_);
  }
  return attempt == 0 ? index(position) : partner(position, key(kPicks, position, attempt));
}

}  // namespace dlcache
