#include "sampling/order.hpp"

#include <algorithm>
#include <cmath>

#include "base/arrays.hpp"
#include "base/checksum.hpp"
#include "base/errors.hpp"
#include "sampling/repeated_augmentation.hpp"

namespace dlcache {
namespace {

constexpr std::int64_t kMaxBatch = std::int64_t{1} << 31;
constexpr std::int64_t kMaxRanks = std::int64_t{1} << 24;

void check_indices(std::span<const std::int64_t> indices, std::int64_t samples,
                   std::string_view name) {
  for (const std::int64_t index : indices) {
    if (index < 0 || index >= samples) {
      check_range(index, 0, samples - 1, name);
    }
  }
}

template <typename T>
std::string digest_of(const std::vector<T>& numbers) {
  return digest(std::as_bytes(std::span(numbers)));
}

}  // namespace

Order::Order(OrderOptions options, std::int64_t samples, const AspectRatioOf& ratio_of)
    : options_(std::move(options)), samples_(samples), positions_(samples) {
  check_range(options_.batch_size, 1, kMaxBatch, "batch_size");
  check_range(options_.world_size, 1, kMaxRanks, "world_size");
  check_range(options_.rank, 0, options_.world_size - 1, "rank");
  if (options_.sampler && options_.shuffle) {
    reject(
        "sampler and shuffle cannot be used together, because the sampler decides the order. "
        "Remove shuffle");
  }
  if (options_.batch_sampler) {
    take_batch_sampler(*options_.batch_sampler);
    return;
  }
  if (const auto* indices = sampler<std::vector<std::int64_t>>()) {
    check_indices(*indices, samples, "an index in sampler");
    positions_ = std::ssize(*indices);
    checksum_ = digest_of(*indices);
  } else if (const auto* weighted = sampler<samplers::Weighted>()) {
    take_weights(*weighted);
  } else if (const auto* blocks = sampler<samplers::BlockShuffle>()) {
    check_range(blocks->block, 1, kMaxBytes, "BlockShuffle's block");
    check_range(blocks->mix, 1, kMaxBytes, "BlockShuffle's mix");
  } else if (const auto* repeated = sampler<samplers::RepeatedAugmentation>()) {
    positions_ = checked_epoch_size(*repeated, samples);
  } else if (const auto* grouped = sampler<samplers::GroupByAspect>()) {
    aspect_groups_.emplace(samples, *grouped, ratio_of);
  }
  divide_into_batches();
}

void Order::divide_into_batches() {
  const std::int64_t ranks = options_.world_size;
  const std::int64_t full = global_batch();
  steps_ = options_.drop_last ? positions_ / full : divide_up(positions_, full);
  if (steps_ == 0 && positions_ > 0) {
    reject(
        "drop_last leaves no batches: an epoch has {}, but a batch needs {}{}. Lower batch_size, "
        "or turn drop_last off",
        counted(positions_, "sample"), full,
        ranks > 1 ? fmt::format(" across {} ranks", ranks) : "");
  }
  last_start_ = std::max<std::int64_t>(steps_ - 1, 0) * full;
  // A fixed order is not padded. Where its last batch would leave a rank without a sample, the last
  // two share theirs evenly, so that all ranks take the same number of steps.
  if (const std::int64_t rest = positions_ - last_start_;
      !is_random() && rest < ranks && steps_ > 1 && options_.batch_size > 1) {
    last_start_ = positions_ - ((full + rest) / 2);
  }
  largest_batch_ = std::min(options_.batch_size, divide_up(positions_, ranks));
}

void Order::take_batch_sampler(const BatchSampler& batches) {
  if (options_.batch_size != 1 || options_.shuffle || options_.drop_last || options_.sampler) {
    reject(
        "batch_sampler cannot be used with batch_size, shuffle, drop_last or sampler, because it "
        "decides the batches. Remove those arguments");
  }
  if (options_.world_size > 1) {
    reject(
        "dlcache does not divide a batch_sampler among ranks. Give each rank its own "
        "batch_sampler, and pass distributed=False");
  }
  std::vector<std::uint64_t> checksums;
  starts_.push_back(0);
  for (const auto& batch : batches) {
    if (batch.empty()) {
      reject("batch_sampler yielded an empty batch");
    }
    check_indices(batch, samples_, "an index in batch_sampler");
    starts_.push_back(starts_.back() + std::ssize(batch));
    largest_batch_ = std::max(largest_batch_, std::ssize(batch));
    checksums.push_back(checksum64(std::as_bytes(std::span(batch))));
  }
  positions_ = starts_.back();
  steps_ = std::ssize(batches);
  checksum_ = digest_of(checksums);
}

void Order::take_weights(const samplers::Weighted& weighted) {
  if (std::ssize(weighted.weights) != samples_) {
    reject(
        "Weighted has {} for {}. It needs one weight for each sample, such as "
        "class_weights[data.column(\"label\")]",
        counted(weighted.weights.size(), "weight"), counted(samples_, "sample"));
  }
  positions_ = weighted.count.value_or(samples_);
  check_range(positions_, 1, kMaxBytes, "Weighted's count");
  sums_.reserve(weighted.weights.size());
  double sum = 0;
  for (const double weight : weighted.weights) {
    if (!std::isfinite(weight) || weight < 0) {
      reject("weight {} is {}, but weights must be finite and not negative", sums_.size(), weight);
    }
    sums_.push_back(sum += weight);
  }
  if (!std::isnormal(sum)) {
    reject("the weights add up to {}, but their sum must be positive and finite", sum);
  }
  checksum_ = digest_of(weighted.weights);
}

bool Order::is_random() const {
  return options_.shuffle || (options_.sampler && sampler<std::vector<std::int64_t>>() == nullptr);
}

std::string Order::name() const {
  if (const auto* blocks = sampler<samplers::BlockShuffle>()) {
    return fmt::format("BlockShuffle({}, {})", blocks->block, blocks->mix);
  }
  if (const auto* repeated = sampler<samplers::RepeatedAugmentation>()) {
    return fmt::format("RepeatedAugmentation({})", repeated->repeats);
  }
  if (const auto* grouped = sampler<samplers::GroupByAspect>()) {
    return fmt::format("GroupByAspect({}{})", grouped->k,
                       grouped->field ? ", " + *grouped->field : "");
  }
  if (options_.sampler) {
    return is_random() ? "Weighted" : "sampler";
  }
  if (options_.batch_sampler) {
    return "batch_sampler";
  }
  return options_.shuffle ? "shuffle" : "sequential";
}

EpochOffset Order::step(std::int64_t batch) const {
  if (options_.batch_sampler) {
    return {batch, starts_[static_cast<std::size_t>(std::min(batch, steps_))]};
  }
  const std::int64_t full = global_batch();
  if (batch >= steps_) {
    return {batch, std::min(steps_ * full, positions_)};
  }
  return {batch, batch == steps_ - 1 ? last_start_ : batch * full};
}

std::int64_t Order::batches_from(EpochOffset first) const {
  if (first.batch >= steps_) {
    return 0;
  }
  const EpochOffset last = first.batch == steps_ - 1 ? first : step(steps_ - 1);
  return steps_ - first.batch - (positions(last).size() == 0 ? 1 : 0);
}

Slice Order::positions(EpochOffset at) const {
  const std::int64_t ranks = options_.world_size;
  const std::int64_t stop = step(at.batch + 1).position;
  const bool may_move = !options_.batch_sampler && at.batch == steps_ - 1 && at.position < stop &&
                        stop - at.position <= global_batch();
  const std::int64_t first = may_move ? at.position : step(at.batch).position;
  const std::int64_t count = is_random() ? round_up(stop - first, ranks) : stop - first;
  const auto start = [&](std::int64_t rank) {
    return first + (rank * (count / ranks)) + std::min(rank, count % ranks);
  };
  return {start(options_.rank), start(options_.rank + 1)};
}

}  // namespace dlcache
