#include "batch/planned_batch.hpp"

#include <algorithm>

#include "render/sample.hpp"
#include "render/shared_pixels.hpp"

namespace dlcache {

PlannedBatch::PlannedBatch(std::span<const Output> outputs, std::span<const SamplePlan> plans,
                           std::size_t frames, BatchMemory memory, bool paired)
    : outputs_(outputs),
      plans_(plans),
      frames_(frames),
      paired_(paired),
      collator_(std::move(memory)) {
  std::vector<std::int64_t> indices(plans.size() / frames);
  for (std::size_t i = 0; i < indices.size(); ++i) {
    indices[i] = plans[i * frames].index;
  }
  collator_.add_indices(std::move(indices));
  std::vector<Extents> shapes;
  for (const Output& output : outputs) {
    if (output.from == Output::From::column) {
      collator_.add_uniform(output, plans.size());
      continue;
    }
    shapes.resize(plans.size());
    std::ranges::transform(plans, shapes.begin(),
                           [&](const SamplePlan& plan) { return output_shape(output, plan); });
    collator_.add(output, shapes, [&](std::size_t i) { return describe_sample(plans[i]); });
  }
  collator_.allocate();
}

std::size_t PlannedBatch::plan_of(std::size_t turn) const {
  if (!paired_) {
    return turn;
  }
  const std::size_t samples = plans_.size() / frames_;
  const std::size_t half = samples / 2 * frames_;
  if (turn >= 2 * half) {
    return turn - half;  // The middle sample of an odd batch has no partner.
  }
  const std::size_t first = turn / 2;
  return turn % 2 == 0 ? first : ((samples - 1 - (first / frames_)) * frames_) + (first % frames_);
}

void PlannedBatch::render(std::size_t first, std::size_t count) const {
  bool only_columns = true;
  for (std::size_t array = 0; array < outputs_.size(); ++array) {
    const Output& output = outputs_[array];
    if (output.from == Output::From::column) {
      gather_column(output, plans_.subspan(first, count), collator_.prepare_target(array, first));
    } else {
      only_columns = false;
    }
  }
  const std::size_t together = paired_ ? 2 : 1;
  for (std::size_t turn = first; turn < first + count && !only_columns;) {
    SharedPixels shared;
    const std::size_t end = std::min(turn + together, first + count);
    for (std::size_t next = turn; next < end; ++next) {
      shared.add(plans_[plan_of(next)]);
    }
    for (; turn < end; ++turn) {
      const std::size_t i = plan_of(turn);
      for (std::size_t array = 0; array < outputs_.size(); ++array) {
        if (outputs_[array].from != Output::From::column) {
          render_output(outputs_[array], plans_[i], collator_.prepare_target(array, i));
        }
      }
    }
  }
}

}  // namespace dlcache
