// Renders planned samples straight into their places in a batch.
#pragma once

#include "batch/collator.hpp"
#include "plan/sample_plan.hpp"

namespace dlcache {

class PlannedBatch {
 public:
  /// Lays the batch out and allocates it. `plans` has `frames` plans for each sample. They and the
  /// outputs must outlive this. Throws Error if the samples do not fit together.
  PlannedBatch(std::span<const Output> outputs, std::span<const SamplePlan> plans,
               std::size_t frames, BatchMemory memory);

  /// Returns the size of what is to be rendered.
  [[nodiscard]] std::size_t bytes() const { return collator_.bytes(); }

  /// Renders some of the plans, once their reads have run. Any threads may render different plans
  /// at once. Throws Error, naming the sample, if one cannot be rendered.
  void render(std::size_t first, std::size_t count) const;

  /// Once all plans are rendered, this starts the uploads and gives the batch up.
  StagedBatch finish() { return collator_.finish(); }

 private:
  std::span<const Output> outputs_;
  std::span<const SamplePlan> plans_;
  /// Its arrays have the numbers of the outputs.
  Collator collator_;
};

}  // namespace dlcache
