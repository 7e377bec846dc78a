#include "loader/batch_job.hpp"

#include <algorithm>

namespace dlcache {
namespace {

/// About 200 µs: long beside taking the pool's lock, and short beside a batch.
constexpr std::size_t kTaskBytes = std::size_t{2} << 20U;

}  // namespace

BatchJob::BatchJob(std::shared_ptr<const Recipe> recipe, Supplies supplies, Request request)
    : recipe_(std::move(recipe)), supplies_(std::move(supplies)), request_(request) {}

std::vector<StagedBatch>& BatchJob::result() {
  rethrow();
  return result_;
}

template <typename Body>
void BatchJob::for_sample(const Plan& plan, const Body& body) const {
  try {
    body();
  } catch (const Error& error) {
    fail("{}{}: {}", recipe_->selection->describe(plan.index),
         recipe_->pipeline.mixes() ? ", or one mixed into it" : "", error.what());
  }
}

std::size_t BatchJob::prepare() {
  const Stopwatch watch(cost_.effort, kPlanning);
  const Pipeline& pipeline = recipe_->pipeline;
  const Epoch epoch = recipe_->epoch(request_.epoch);
  const auto samples = static_cast<std::size_t>(request_.positions.size());
  const bool windowed = !supplies_.windows.empty();
  Reads* reads =
      windowed && std::ranges::all_of(supplies_.windows, &WindowJob::is_read) ? nullptr : &reads_;
  std::size_t work = 0;
  others_.resize(samples * pipeline.others());
  plans_.reserve(samples);
  for (std::int64_t at = request_.positions.start; at < request_.positions.stop; ++at) {
    const auto others =
        std::span(others_).subspan(plans_.size() * pipeline.others(), pipeline.others());
    const Plan& plan =
        plans_.emplace_back(pipeline.plan(epoch, at, request_.attempt, reads, others));
    for_sample(plan, [&] { work += Pipeline::read_ahead(plan); });
  }
  const std::size_t together = recipe_->apart ? 1 : samples;
  for (std::size_t first = 0; first < samples; first += together) {
    BatchMemory memory(*recipe_, supplies_.for_batches, std::exchange(supplies_.parcels, {}));
    work +=
        collations_
            .emplace_back(*recipe_, std::move(memory), std::span(plans_).subspan(first, together))
            .bytes();
  }

  // A window is on its way into the page cache, where its samples' reads then meet it.
  reads_left_ = reads_.arrange(windowed ? Reads::Allocate() : [&](std::size_t bytes) {
    return supplies_.for_reads->take(bytes);
  });
  cost_.bytes_read = windowed ? 0 : reads_.bytes();
  cost_.reads_began = cost_.reads_ended = Clock::now();

  samples_per_task_ = std::clamp<std::size_t>(kTaskBytes * samples / (work + 1), 1, samples);
  efforts_.resize((samples + samples_per_task_ - 1) / samples_per_task_);
  return tasks_left_ = efforts_.size();
}

void BatchJob::read(std::size_t number) {
  reads_.run(number);
  if (--reads_left_ == 0) {
    cost_.reads_ended = Clock::now();
  }
}

void BatchJob::run(std::size_t task) {
  {
    const Stopwatch watch(efforts_[task], kGeometry);
    const std::size_t end = std::min((task + 1) * samples_per_task_, plans_.size());
    for (std::size_t i = task * samples_per_task_; i < end; ++i) {
      for_sample(plans_[i], [&] {
        recipe_->apart ? collations_[i].write(0, plans_[i]) : collations_[0].write(i, plans_[i]);
      });
      plans_[i] = {};
    }
  }
  if (--tasks_left_ == 0) {
    finish();
  }
}

void BatchJob::finish() {
  for (Collation& collation : collations_) {
    result_.push_back(collation.memory().finish());
  }
  for (const Effort& effort : efforts_) {
    cost_.effort.add(effort);
  }
  // Here, and not on the thread that takes the batch.
  collations_ = std::vector<Collation>();
  efforts_ = {};
  plans_ = {};
  others_ = {};
  reads_.clear();
  supplies_ = {};
}

}  // namespace dlcache
