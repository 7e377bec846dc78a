// Samplers provide orders other than a full shuffle. They are plain values, which a Loader checks.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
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

/// A shuffle that yields each sample `repeats` times in a row, with different augmentation each
/// time, as timm's RepeatAugSampler does. The repeats are spread over a global batch, so that they
/// go to different ranks. An epoch therefore covers only part of the dataset, unless `count` is
/// raised.
struct RepeatedAugmentation {
  /// With a fraction such as 2.5, some samples appear twice and the others three times.
  double repeats = 3;
  /// An epoch has this many samples, repeats included. The default is the size of the dataset.
  std::optional<std::int64_t> count = std::nullopt;

  bool operator==(const RepeatedAugmentation&) const = default;
};

/// A shuffle in which the images of a global batch have similar aspect ratios, so that they need
/// little padding. Every sample appears once. If a group has too few samples for its last batch,
/// that batch is completed from the next group. Transforms that mix samples take them from the same
/// group.
struct GroupByAspect {
  /// The boundaries between groups are 2k + 1 ratios of width to height, spaced logarithmically
  /// from 1/2 to 2. With 0, portrait images form one group and all other images form another.
  std::int64_t k = 3;
  /// The image or mask to measure. The default is the first image, or else the first mask.
  std::optional<std::string> field = std::nullopt;

  bool operator==(const GroupByAspect&) const = default;
};

}  // namespace samplers

/// One of the samplers above, or an explicit list of an epoch's sample indices.
using Sampler = std::variant<std::vector<std::int64_t>, samplers::Weighted, samplers::BlockShuffle,
                             samplers::RepeatedAugmentation, samplers::GroupByAspect>;

/// Lists the sample indices of each batch of an epoch.
using BatchSampler = std::vector<std::vector<std::int64_t>>;

}  // namespace dlcache
