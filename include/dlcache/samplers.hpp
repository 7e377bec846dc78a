// Samplers give orders other than a full shuffle. They are plain values, which a Loader checks.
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
  /// An epoch has this many draws. The default is the number of weights.
  std::optional<std::int64_t> count = std::nullopt;

  bool operator==(const Weighted&) const = default;
};

/// A shuffle for storage on which scattered reads are slow. It shuffles blocks of neighbouring
/// samples, and then the samples within each group of up to `mix` blocks. A group is read whole,
/// ahead of its use. Transforms that mix samples take them from the same group.
struct BlockShuffle {
  std::int64_t block = 4096;
  std::int64_t mix = 64;

  bool operator==(const BlockShuffle&) const = default;
};

}  // namespace samplers

/// One of the samplers above, or an explicit list of an epoch's sample indices.
using Sampler = std::variant<std::vector<std::int64_t>, samplers::Weighted, samplers::BlockShuffle>;

/// Lists the sample indices of each batch of an epoch.
using BatchSampler = std::vector<std::vector<std::int64_t>>;

}  // namespace dlcache
