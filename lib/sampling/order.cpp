#include "sampling/order.hpp"

#include <algorithm>
#include <cmath>

#include "base/arrays.hpp"
#include "base/errors.hpp"

namespace dlcache {
namespace {

constexpr std::int64_t kLargestBatch = std::int64_t{1} << 31;
constexpr std::int64_t kMostRanks = std::int64_t{1} << 24;

void check_indices(std::span<const std::int64_t> indices, std::int64_t samples,
                   std::string_view name) {
  for (const std::int64_t index : indices) {
    check_range(index, 0, samples - 1, name);
  }
}

}  // namespace

Order::Order(OrderOptions options, std::int64_t samples)
    : options_(std::move(options)), samples_(samples), positions_(samples) {
  check_range(options_.batch_size, 1, kLargestBatch, "batch_size");
  check_range(options_.world_size, 1, kMostRanks, "world_size");
  check_range(options_.rank, 0, options_.world_size - 1, "rank");
  if (options_.sampler && options_.shuffle) {
    reject("sampler decides the order, so leave out shuffle");
  }
  if (options_.batch_sampler) {
    take_batch_sampler(*options_.batch_sampler);
  } else if (const auto* indices = sampler<std::vector<std::int64_t>>()) {
    check_indices(*indices, samples, "an index in sampler");
    positions_ = std::ssize(*indices);
  } else if (const auto* weighted = sampler<samplers::Weighted>()) {
    take_weights(*weighted);
  } else if (const auto* blocks = sampler<samplers::BlockShuffle>()) {
    check_range(blocks->block, 1, kMostBytes, "BlockShuffle's block");
    check_range(blocks->mix, 1, kMostBytes, "BlockShuffle's mix");
  }
}

void Order::take_batch_sampler(const BatchSampler& batches) {
  if (options_.batch_size != 1 || options_.shuffle || options_.drop_last || options_.sampler) {
    reject(
        "batch_sampler decides the batches, so leave out batch_size, shuffle, drop_last and "
        "sampler");
  }
  if (options_.world_size > 1) {
    reject(
        "batch_sampler is not divided among ranks. Give each rank its own, with distributed=False");
  }
  starts_.push_back(0);
  for (const auto& batch : batches) {
    if (batch.empty()) {
      reject("batch_sampler has an empty batch");
    }
    check_indices(batch, samples_, "an index in batch_sampler");
    starts_.push_back(starts_.back() + std::ssize(batch));
  }
  positions_ = starts_.back();
}

void Order::take_weights(const samplers::Weighted& weighted) {
  if (std::ssize(weighted.weights) != samples_) {
    reject(
        "Weighted has {} weights for {} samples. It needs one for each sample, such as "
        "class_weights[data.column(\"label\")]",
        weighted.weights.size(), samples_);
  }
  positions_ = weighted.count.value_or(samples_);
  check_range(positions_, 1, kMostBytes, "Weighted's count");
  sums_.reserve(weighted.weights.size());
  double sum = 0;
  for (const double weight : weighted.weights) {
    if (!std::isfinite(weight) || weight < 0) {
      reject("weight {} is {}, but weights must be finite and not negative", sums_.size(), weight);
    }
    sums_.push_back(sum += weight);
  }
  if (!std::isnormal(sum)) {
    reject("the weights add up to {}, so nothing can be drawn", sum);
  }
}

bool Order::is_random() const {
  return options_.shuffle || (options_.sampler && sampler<std::vector<std::int64_t>>() == nullptr);
}

std::string Order::name() const {
  if (const auto* blocks = sampler<samplers::BlockShuffle>()) {
    return fmt::format("BlockShuffle({}, {})", blocks->block, blocks->mix);
  }
  if (options_.sampler) {
    return is_random() ? "Weighted" : "sampler";
  }
  if (options_.batch_sampler) {
    return "batch_sampler";
  }
  return options_.shuffle ? "shuffle" : "sequential";
}

std::int64_t Order::batches() const {
  if (options_.batch_sampler) {
    return std::ssize(*options_.batch_sampler);
  }
  const std::int64_t full = positions_ / (options_.batch_size * options_.world_size);
  return full + (!options_.drop_last && positions(full).size() > 0 ? 1 : 0);
}

Slice Order::positions(std::int64_t batch) const {
  if (options_.batch_sampler) {
    return {starts_[static_cast<std::size_t>(batch)], starts_[static_cast<std::size_t>(batch + 1)]};
  }
  const std::int64_t ranks = options_.world_size;
  const std::int64_t first = batch * options_.batch_size * ranks;
  std::int64_t count = std::min(options_.batch_size * ranks, positions_ - first);
  count = is_random() ? round_up(count, ranks) : count;
  const auto start = [&](std::int64_t rank) {
    return first + (rank * (count / ranks)) + std::min(rank, count % ranks);
  };
  return {start(options_.rank), start(options_.rank + 1)};
}

}  // namespace dlcache
