// Makes a batch of values that exist already, such as those that a Python `map` returned.
#pragma once

#include "batch/collator.hpp"

namespace dlcache {

/// The values of one array of a batch. There is at least one, and all have the output's dtype.
/// There is one for each sample, or one for each frame if a clip's values are joined.
struct ArrayValues {
  /// It has no `frames`, since a value brings its own axis for time.
  Output output;
  std::vector<ArrayView> values;
};

/// Copies the values into a batch on the host. `describe(i)` names sample i of `samples`. Throws
/// Error if the values do not fit together.
StagedBatch collate_arrays(std::span<const ArrayValues> arrays, std::size_t samples,
                           const Collator::DescribeValue& describe, BatchMemory memory);

}  // namespace dlcache
