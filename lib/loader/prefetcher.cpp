#include "loader/prefetcher.hpp"

#include <algorithm>
#include <thread>

namespace dlcache {

Prefetcher::Prefetcher(const Recipe& recipe)
    : workers_(recipe.options.num_workers.value_or(0)),
      slots_(recipe.batches_alive()),
      borrows_memory_(recipe.options.pin_memory || !recipe.placement.gpus().empty()) {
  for (const int gpu : recipe.placement.gpus()) {
    rings_.push_back(Ring::open(gpu));
  }
}

Prefetcher::~Prefetcher() {
  if (borrows_memory_) {
    stop();
  }
}

JobQueue& Prefetcher::queue() {
  if (queue_ && !queue_->orphaned()) {
    return *queue_;
  }
  expected_.clear();  // After a fork, nobody is making them.
  windows_.reset();
  return queue_.emplace(workers_);
}

void Prefetcher::expect(const std::shared_ptr<const Recipe>& recipe,
                        std::span<const BatchRequest> requests) {
  JobQueue& work = queue();
  const bool same_recipe = recipe_ == recipe;
  if (same_recipe && std::ranges::equal(expected_, requests, {}, &Expected::request)) {
    start_jobs();
    return;
  }
  if (!same_recipe) {
    recipe_ = recipe;
    windows_.reset();
    resting_ = true;
  }
  auto earlier = std::exchange(expected_, {});
  for (const BatchRequest& request : requests) {
    const auto kept = std::ranges::find(earlier, request, &Expected::request);
    if (same_recipe && kept != earlier.end()) {
      expected_.push_back(std::move(*kept));
      earlier.erase(kept);
    } else {
      expected_.push_back({request, nullptr});
    }
  }
  // Unwanted buffers go back to the pool before the new jobs ask for theirs.
  for (; !earlier.empty(); earlier.pop_back()) {
    if (earlier.back().job) {
      work.cancel(*earlier.back().job);
    }
  }
  if (recipe->reads_windows && !requests.empty()) {
    (windows_ ? *windows_ : windows_.emplace(recipe)).advance_to(requests);
  }
  start_jobs();
}

void Prefetcher::start_jobs() {
  JobQueue& work = queue();
  for (auto& [request, job] : expected_) {
    if (job) {
      continue;
    }
    Supplies supplies = supplies_;
    for (const auto& ring : rings_) {
      if (!supplies.parcels.emplace_back(ring->reserve(slots_))) {
        return;
      }
    }
    if (windows_) {
      supplies.windows = windows_->covering(request);
    }
    job = std::make_shared<BatchJob>(recipe_, std::move(supplies), request);
    work.push(job);
  }
}

std::shared_ptr<BatchJob> Prefetcher::make(const std::shared_ptr<const Recipe>& recipe,
                                           BatchRequest request) {
  auto job = std::make_shared<BatchJob>(recipe, supplies_, request);
  JobQueue own(0);
  own.push(job);
  own.wait(*job, std::chrono::milliseconds::max());
  return job;
}

void Prefetcher::rest(bool resting) {
  if (resting) {
    windows_.reset();
  } else if (!resting_) {
    return;
  }
  resting_ = resting;
  std::size_t buffers = 0;
  if (!resting && recipe_->order->batches() > 0) {
    const auto samples = static_cast<std::size_t>(recipe_->order->positions(0).size());
    // A field may bring its offsets.
    buffers = slots_ * (recipe_->pipeline.outputs().size() + 1) * (recipe_->apart ? samples : 1);
  }
  supplies_.for_batches->keep(buffers);
  supplies_.for_reads->keep(resting ? 0 : slots_ - 1);
}

Backlog Prefetcher::backlog() const {
  Backlog worst = Backlog::none;
  for (const auto& ring : rings_) {
    worst = std::max(worst, ring->backlog());
  }
  return worst;
}

bool Prefetcher::wait(std::chrono::milliseconds timeout) {
  // The GPU is a whole ring behind, so it has work enough while this polls.
  const auto start = std::chrono::steady_clock::now();
  while (!expected_.front().job) {
    if (std::chrono::floor<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start) >=
        timeout) {
      return false;
    }
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    start_jobs();
  }
  return queue().wait(*expected_.front().job, timeout);
}

BatchJob& Prefetcher::finished() {
  while (!wait(std::chrono::hours(1))) {
  }
  return *expected_.front().job;
}

std::shared_ptr<BatchJob> Prefetcher::take() {
  finished();
  auto job = std::move(expected_.front().job);
  expected_.pop_front();
  return job;
}

void Prefetcher::stop() {
  windows_.reset();  // A batch may be waiting for one.
  if (queue_ && !queue_->orphaned()) {
    queue_->drain();
  }
  queue_.reset();
  expected_.clear();
  rings_.clear();
  rest(true);
}

}  // namespace dlcache
