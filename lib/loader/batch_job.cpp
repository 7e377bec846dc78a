#include "loader/batch_job.hpp"

#include <algorithm>

#include "loader/options.hpp"
#include "render/sample.hpp"

namespace dlcache {

BatchJob::BatchJob(std::shared_ptr<const ResolvedConfig> resolved, BatchResources resources,
                   BatchRequest request)
    : resolved_(std::move(resolved)), resources_(std::move(resources)), request_(request) {}

std::vector<StagedBatch>& BatchJob::result() {
  rethrow();
  return result_;
}

std::size_t BatchJob::prepare() {
  const Stopwatch watch(cost_.time_spent, kPlanning);
  const Pipeline& pipeline = resolved_->pipeline;
  const Epoch epoch = resolved_->epoch(request_.epoch);
  const auto samples = static_cast<std::size_t>(request_.positions.size());
  const auto request = [&](std::size_t i) {
    const std::int64_t at = request_.positions.start + static_cast<std::int64_t>(i);
    return SampleRequest{epoch.index(at, request_.attempt), epoch.draws(at, request_.attempt),
                         [&epoch, at](Random random) { return epoch.partner(at, random); }};
  };
  plan_ = pipeline.plan(samples, request, resources_.groups.empty() ? &reads_ : nullptr);
  const std::size_t count = plan_.samples().size();
  std::size_t work = 0;
  for (const SamplePlan& plan : plan_.samples()) {
    work += request_reads(pipeline.outputs(), plan);
  }
  const std::size_t together = pipeline.frames() * resolved_->collated_together(samples);
  for (std::size_t first = 0; first < count; first += together) {
    BatchMemory memory(resolved_->worker_format, resources_.for_batches,
                       std::exchange(resources_.staging_slots, {}));
    batches_.emplace_back(pipeline.outputs(), plan_.samples().subspan(first, together),
                          pipeline.frames(), std::move(memory), pipeline.pairs_samples());
    batch_bytes_ += batches_.back().bytes();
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
  plans_per_task_ += pipeline.pairs_samples() ? plans_per_task_ % 2 : 0;
  task_times_.resize((count + plans_per_task_ - 1) / plans_per_task_);
  return tasks_left_ = cost_.tasks = task_times_.size();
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
    const Stopwatch watch(task_times_[task], kGeometry);
    const std::span<SamplePlan> plans = plan_.samples();
    const std::size_t together = plans.size() / batches_.size();
    const std::size_t end = std::min((task + 1) * plans_per_task_, plans.size());
    for (std::size_t at = task * plans_per_task_; at < end;) {
      const std::size_t count = std::min(end - at, together - (at % together));
      const PlannedBatch& batch = batches_[at / together];
      batch.render(at % together, count);
      // Each task frees its own plans, so that the last one has little left to do.
      for (const std::size_t done = at + count; at < done; ++at) {
        const std::size_t number = at - (at % together) + batch.plan_of(at % together);
        std::ranges::generate(plans[number].branches, [] { return BranchPlan(); });
      }
    }
  }
  if (--tasks_left_ == 0) {
    finish();
  }
}

void BatchJob::finish() {
  for (PlannedBatch& batch : batches_) {
    result_.push_back(batch.finish());
  }
  for (const WorkerTime& time_spent : task_times_) {
    cost_.time_spent.add(time_spent);
  }
  // Freed here, and not on the thread that takes the batch. Assigning {} would keep their memory.
  batches_ = std::vector<PlannedBatch>();
  task_times_ = std::vector<WorkerTime>();
  plan_ = BatchPlan();
  reads_.clear();
  resources_ = {};
}

}  // namespace dlcache
