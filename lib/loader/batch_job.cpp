#include "loader/batch_job.hpp"

#include <algorithm>

#include "loader/options.hpp"

namespace dlcache {

BatchJob::BatchJob(std::shared_ptr<const ResolvedConfig> resolved, BatchResources resources,
                   BatchRequest request)
    : resolved_(std::move(resolved)), resources_(std::move(resources)), request_(request) {}

std::vector<StagedBatch>& BatchJob::result() {
  rethrow();
  return result_;
}

std::size_t BatchJob::prepare() {
  const Stopwatch watch(cost_.effort, kPlanning);
  const Pipeline& pipeline = resolved_->pipeline;
  const Epoch epoch = resolved_->epoch(request_.epoch);
  const std::size_t frames = pipeline.frames();
  const std::size_t others = frames * pipeline.others();
  const std::size_t count = frames * static_cast<std::size_t>(request_.positions.size());
  Reads* reads = resources_.groups.empty() ? &reads_ : nullptr;
  std::size_t work = 0;
  others_.resize(count * pipeline.others());
  plans_.resize(count);
  for (std::size_t i = 0; i * frames < count; ++i) {
    const std::int64_t at = request_.positions.start + static_cast<std::int64_t>(i);
    pipeline.plan({epoch.index(at, request_.attempt), epoch.draws(at, request_.attempt),
                   [&epoch, at](Random random) { return epoch.another(at, random); }, reads},
                  std::span(plans_).subspan(i * frames, frames),
                  std::span(others_).subspan(i * others, others));
  }
  for (const Plan& plan : plans_) {
    pipeline.for_frame(plan, [&] { work += pipeline.read_ahead(plan); });
  }
  const std::size_t together = resolved_->apart ? frames : count;
  for (std::size_t first = 0; first < count; first += together) {
    BatchMemory memory(*resolved_, resources_.for_batches,
                       std::exchange(resources_.staging_slots, {}));
    batch_bytes_ +=
        collators_
            .emplace_back(*resolved_, std::move(memory), std::span(plans_).subspan(first, together))
            .bytes();
  }

  read_count_ =
      reads_.arrange([&](std::size_t bytes) { return resources_.for_reads->take(bytes); });
  if (!std::ranges::all_of(resources_.groups, &BlockGroupJob::is_read)) {
    read_count_ = 1;
  }
  reads_left_ = read_count_;
  cost_.bytes_read = reads_.bytes();
  cost_.reads_began = cost_.reads_ended = Clock::now();

  plans_per_task_ = std::min(plans_per_task((work + batch_bytes_) / count), count);
  efforts_.resize((count + plans_per_task_ - 1) / plans_per_task_);
  return tasks_left_ = cost_.tasks = efforts_.size();
}

void BatchJob::read(std::size_t number) {
  if (resources_.groups.empty()) {
    reads_.run(number);
  }
  for (const auto& group : resources_.groups) {
    group->finish();
  }
  if (--reads_left_ == 0) {
    cost_.reads_ended = Clock::now();
  }
}

void BatchJob::run(std::size_t task) {
  {
    const Stopwatch watch(efforts_[task], kGeometry);
    const std::size_t together = plans_.size() / collators_.size();
    const std::size_t end = std::min((task + 1) * plans_per_task_, plans_.size());
    for (std::size_t at = task * plans_per_task_; at < end;) {
      const std::size_t count = std::min(end - at, together - (at % together));
      collators_[at / together].write(at % together, count);
      for (const std::size_t done = at + count; at < done; ++at) {
        plans_[at] = {};
      }
    }
  }
  if (--tasks_left_ == 0) {
    finish();
  }
}

void BatchJob::finish() {
  for (Collator& collator : collators_) {
    result_.push_back(collator.memory().finish());
  }
  for (const Effort& effort : efforts_) {
    cost_.effort.add(effort);
  }
  // Freed here, and not on the thread that takes the batch. Assigning {} would keep their memory.
  collators_ = std::vector<Collator>();
  efforts_ = std::vector<Effort>();
  plans_ = std::vector<Plan>();
  others_ = std::vector<ValueSlice>();
  reads_.clear();
  resources_ = {};
}

}  // namespace dlcache
