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

SampleRequest BatchJob::request_for(std::size_t sample) const {
  const std::int64_t at = request_.positions.start + static_cast<std::int64_t>(sample);
  const Epoch& epoch = epoch_.value();  // NOLINT(bugprone-unchecked-optional-access)
  return {epoch.index(at, request_.attempt), epoch.draws(at, request_.attempt),
          [&epoch, at](Random random) { return epoch.partner(at, random); }};
}

std::size_t BatchJob::prepare() {
  const Stopwatch watch(cost_.time_spent, kPlanning);
  if (std::exchange(plans_in_tasks_, false)) {
    join_plans();
    return prepare_rendering();
  }
  epoch_.emplace(resolved_->epoch(request_.epoch));
  if (resolved_->pipeline.calls_back()) {
    return prepare_planning();
  }
  plan_ = resolved_->pipeline.plan(
      samples(), [this](std::size_t i) { return request_for(i); },
      resources_.groups.empty() ? &reads_ : nullptr);
  return prepare_rendering();
}

std::size_t BatchJob::prepare_planning() {
  plans_in_tasks_ = true;
  plan_ = resolved_->pipeline.empty_plan(samples());
  sample_reads_ = std::vector<Reads>(samples());
  task_times_.resize(samples());
  expect_reads(0);
  return samples();
}

void BatchJob::join_plans() {
  resolved_->pipeline.run_batch_steps(plan_, request_for(0).draws);
  for (Reads& reads : sample_reads_) {
    cost_.bytes_read += reads.bytes();
    reads.forward_to(reads_);
  }
  for (const WorkerTime& time_spent : std::exchange(task_times_, {})) {
    cost_.time_spent.add(time_spent);
  }
}

void BatchJob::expect_reads(std::size_t count) {
  read_count_ = std::ranges::all_of(resources_.groups, &BlockGroupJob::is_read) ? count : 1;
  reads_left_ = read_count_;
  cost_.reads_began = cost_.reads_ended = Clock::now();
}

std::size_t BatchJob::prepare_rendering() {
  const Pipeline& pipeline = resolved_->pipeline;
  const std::size_t count = plan_.samples().size();
  std::size_t work = 0;
  for (const SamplePlan& plan : plan_.samples()) {
    work += request_reads(pipeline.outputs(), plan);
  }
  const std::size_t together = pipeline.frames() * resolved_->collated_together(samples());
  for (std::size_t first = 0; first < count; first += together) {
    BatchMemory memory(resolved_->worker_format, resources_.for_batches,
                       std::exchange(resources_.staging_slots, {}));
    batches_.emplace_back(pipeline.outputs(), plan_.samples().subspan(first, together),
                          pipeline.frames(), std::move(memory), pipeline.pairs_samples());
    batch_bytes_ += batches_.back().bytes();
  }

  expect_reads(
      reads_.arrange([&](std::size_t bytes) { return resources_.for_reads->take(bytes); }));
  cost_.bytes_read += reads_.bytes();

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
  if (plans_in_tasks_) {
    plan(task);
    return;
  }
  render(task);
  if (--tasks_left_ == 0) {
    finish();
  }
}

void BatchJob::plan(std::size_t sample) {
  // The batch is lost already. An earlier sample still runs, since its error would be the one
  // shown.
  if (sample > failed_sample_) {
    return;
  }
  const Stopwatch watch(task_times_[sample], kPlanning);
  try {
    resolved_->pipeline.plan_sample(plan_, sample, request_for(sample),
                                    resources_.groups.empty() ? &sample_reads_[sample] : nullptr);
  } catch (...) {
    failed_sample_ = sample;
    throw;
  }
}

void BatchJob::render(std::size_t task) {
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
  sample_reads_ = std::vector<Reads>();
  reads_.clear();
  resources_ = {};
}

}  // namespace dlcache
