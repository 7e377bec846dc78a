#include "sampling/aspect_groups.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/errors.hpp"

namespace dlcache {
namespace {

/// With this many, a group's number still fits a byte.
constexpr std::int64_t kMaxAspectSteps = 100;

/// Returns the ratios at which a new group begins, in rising order.
std::vector<double> aspect_boundaries(std::int64_t k) {
  std::vector<double> boundaries;
  for (std::int64_t step = -k; step <= k; ++step) {
    boundaries.push_back(step == 0 ? 1
                                   : std::exp2(static_cast<double>(step) / static_cast<double>(k)));
  }
  return boundaries;
}

}  // namespace

AspectGroups::AspectGroups(std::int64_t samples, const samplers::GroupByAspect& options,
                           const AspectRatioOf& ratio_of) {
  check_range(options.k, 0, kMaxAspectSteps, "GroupByAspect's k");
  if (!ratio_of) {
    starts_ = {0, samples};
    return;
  }
  const std::vector<double> boundaries = aspect_boundaries(options.k);
  std::vector<std::uint8_t> group_of(static_cast<std::size_t>(samples));
  starts_.resize(boundaries.size() + 2);
  for (std::size_t i = 0; i < group_of.size(); ++i) {
    const auto above = std::ranges::upper_bound(boundaries, ratio_of(static_cast<std::int64_t>(i)));
    group_of[i] = static_cast<std::uint8_t>(above - boundaries.begin());
    ++starts_[group_of[i] + 1U];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  std::vector<std::int64_t> next_place = starts_;
  row_.resize(group_of.size());
  for (std::size_t i = 0; i < group_of.size(); ++i) {
    row_[static_cast<std::size_t>(next_place[group_of[i]]++)] = static_cast<std::int64_t>(i);
  }
}

Slice AspectGroups::group_at(std::int64_t place) const {
  const auto end = std::ranges::upper_bound(starts_, place);
  return {*(end - 1), *end};
}

AspectOrder::AspectOrder(const AspectGroups& groups, std::int64_t global_batch, Random random)
    : groups_(&groups),
      global_batch_(global_batch),
      full_batches_((groups.samples() - 1) / global_batch),
      last_size_(groups.samples() - (full_batches_ * global_batch)),
      last_slot_(random.branch(0).below(full_batches_ + 1)),
      slots_(std::max<std::int64_t>(full_batches_, 1), random.branch(1)),
      within_(random.branch(2)) {}

std::int64_t AspectOrder::place_of(std::int64_t position) const {
  if (const std::int64_t batch = position / global_batch_; batch < full_batches_) {
    const std::int64_t slot = slots_(batch);
    return (slot * global_batch_) + (slot < last_slot_ ? 0 : last_size_) +
           (position % global_batch_);
  }
  const std::int64_t offset = position - (full_batches_ * global_batch_);
  // Padding goes backwards from the batch's end, since it shares a rank with the samples there.
  return (last_slot_ * global_batch_) +
         (offset < last_size_ ? offset : last_size_ - 1 - (offset % last_size_));
}

std::int64_t AspectOrder::index(std::int64_t position) const {
  const std::int64_t place = place_of(position);
  const Slice group = groups_->group_at(place);
  const Permutation shuffle(group.size(), within_.branch(static_cast<std::uint64_t>(group.start)));
  return groups_->at(group.start + shuffle(place - group.start));
}

std::int64_t AspectOrder::partner(std::int64_t position, Random random) const {
  const Slice group = groups_->group_at(place_of(position));
  return groups_->at(group.start + random.below(group.size()));
}

}  // namespace dlcache
