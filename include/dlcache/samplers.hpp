// Orders other than a full shuffle. Plain values, which a Loader checks.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

namespace dlcache {
namespace samplers {

/// Draws with replacement, each sample in proportion to its weight.
struct Weighted {
  std::vector<double> weights;
  /// Draws in an epoch; unset, as many as there are weights.
  std::optional<std::int64_t> count = std::nullopt;

  bool operator==(const Weighted&) const = default;
};

/// For storage on which scattered reads are slow. Shuffles blocks of neighbouring samples, and then
/// the samples of each group of up to `mix` blocks. A group is read whole, ahead of its use, and
/// the samples that are mixed into one come from its group too.
struct BlockShuffle {
  std::int64_t block = 4096;
  std::int64_t mix = 64;

  bool operator==(const BlockShuffle&) const = default;
};

}  // namespace samplers

/// One of those, or the indices of an epoch's samples.
using Sampler = std::variant<std::vector<std::int64_t>, samplers::Weighted, samplers::BlockShuffle>;

/// For each batch of an epoch, the indices of its samples.
using BatchSampler = std::vector<std::vector<std::int64_t>>;

}  // namespace dlcache
