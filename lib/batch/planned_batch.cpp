#include "batch/planned_batch.hpp"

#include <algorithm>

#include "render/sample.hpp"

namespace dlcache {

PlannedBatch::PlannedBatch(std::span<const Output> outputs, std::span<const SamplePlan> plans,
                           std::size_t frames, BatchMemory memory)
    : outputs_(outputs), plans_(plans), collator_(std::move(memory)) {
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

void PlannedBatch::render(std::size_t first, std::size_t count) const {
  for (std::size_t array = 0; array < outputs_.size(); ++array) {
    const Output& output = outputs_[array];
    if (output.from == Output::From::column) {
      gather_column(output, plans_.subspan(first, count), collator_.prepare_target(array, first));
      continue;
    }
    for (std::size_t i = first; i < first + count; ++i) {
      render_output(output, plans_[i], collator_.prepare_target(array, i));
    }
  }
}

}  // namespace dlcache
