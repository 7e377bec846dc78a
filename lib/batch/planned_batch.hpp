// Renders planned samples straight into their places in a batch.
#pragma once

#include "batch/collator.hpp"
#include "plan/sample_plan.hpp"

namespace dlcache {

class PlannedBatch {
 public:
  /// Lays the batch out and allocates it. `plans` has `frames` plans for each sample. They and the
  /// outputs must outlive this. `paired` says that sample i and sample B - 1 - i share pixels.
  /// Throws Error if the samples do not fit together.
  PlannedBatch(std::span<const Output> outputs, std::span<const SamplePlan> plans,
               std::size_t frames, BatchMemory memory, bool paired = false);

  /// Returns the size of what is to be rendered.
  [[nodiscard]] std::size_t bytes() const { return collator_.bytes(); }

  /// Returns the number of the plan that is rendered in this turn. Paired plans take turns that
  /// follow each other, from an even one.
  [[nodiscard]] std::size_t plan_of(std::size_t turn) const;

  /// Renders the plans of some turns, once their reads have run. Any threads may render different
  /// turns at once. Throws Error, naming the sample, if one cannot be rendered.
  void render(std::size_t first, std::size_t count) const;

  /// Once all plans are rendered, this starts the uploads and gives the batch up.
  StagedBatch finish() { return collator_.finish(); }

 private:
  std::span<const Output> outputs_;
  std::span<const SamplePlan> plans_;
  std::size_t frames_;
  bool paired_;
  /// Its arrays have the numbers of the outputs.
  Collator collator_;
};

}  // namespace dlcache
