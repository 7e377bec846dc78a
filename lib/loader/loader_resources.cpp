#include "loader/loader_resources.hpp"

#include <algorithm>

namespace dlcache {

LoaderResources::LoaderResources(const ResolvedConfig& resolved)
    : workers_(resolved.options.num_workers.value_or(0)),
      gpus_(resolved.format.placement.gpus()),
      borrows_memory_(resolved.options.pin_memory || !gpus_.empty()) {
  open_rings();
}

LoaderResources::~LoaderResources() {
  if (borrows_memory_) {
    stop();
  }
}

void LoaderResources::open_rings() {
  std::vector<std::shared_ptr<Ring>> rings(gpus_.size());
  std::ranges::transform(gpus_, rings.begin(), Ring::open);
  rings_ = std::move(rings);
  peak_slots_ = 0;
}

JobQueue& LoaderResources::queue() {
  return queue_ && !queue_->orphaned() ? *queue_ : queue_.emplace(workers_);
}

std::optional<BatchResources> LoaderResources::reserve() {
  BatchResources resources = resources_;
  for (const auto& ring : rings_) {
    if (!resources.staging_slots.emplace_back(ring->reserve(slots_))) {
      return std::nullopt;
    }
  }
  return resources;
}

std::shared_ptr<BatchJob> LoaderResources::make(
    const std::shared_ptr<const ResolvedConfig>& resolved, BatchRequest request) {
  auto job = std::make_shared<BatchJob>(resolved, resources_, request);
  JobQueue own(0);
  own.push(job);
  own.wait(*job, std::chrono::milliseconds::max());
  return job;
}

void LoaderResources::fit(const ResolvedConfig& resolved, int depth) {
  // The consumer holds two more batches for a moment at each step.
  const std::size_t slots = static_cast<std::size_t>(depth) + 2;
  const auto samples =
      static_cast<std::size_t>(std::max<std::int64_t>(resolved.order->largest_batch(), 1));
  const std::size_t parts = samples / resolved.collated_together(samples);
  // A field may bring its offsets.
  const std::size_t buffers = slots * (resolved.pipeline.outputs().size() + 1) * parts;
  if (slots == slots_ && buffers == kept_buffers_) {
    return;
  }
  // A ring never gives up a slot, and each of its slots grows to the largest batch. Replacing it
  // waits for the GPU, so that is not worth a slot or two.
  if (4 * slots < 3 * peak_slots_) {
    open_rings();
  }
  slots_ = slots;
  peak_slots_ = std::max(peak_slots_, slots);
  kept_buffers_ = buffers;
  resources_.for_batches->keep(buffers);
  resources_.for_reads->keep(slots - 1);
}

void LoaderResources::rest() {
  kept_buffers_ = 0;
  resources_.for_batches->keep(0);
  resources_.for_reads->keep(0);
}

Backlog LoaderResources::backlog() const {
  Backlog worst = Backlog::none;
  for (const auto& ring : rings_) {
    worst = std::max(worst, ring->backlog());
  }
  return worst;
}

void LoaderResources::stop() {
  if (queue_ && !queue_->orphaned()) {
    queue_->drain();
  }
  queue_.reset();
  rings_.clear();
  rest();
}

}  // namespace dlcache
