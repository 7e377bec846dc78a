#include "loader/prefetcher.hpp"

#include <algorithm>
#include <thread>

namespace dlcache {

Prefetcher::~Prefetcher() {
  if (generation_ == fork_generation()) {
    cancel(expected_);
  }
}

void Prefetcher::cancel(std::deque<Expected>& unwanted) {
  for (; !unwanted.empty(); unwanted.pop_back()) {
    if (unwanted.back().job) {
      resources_->queue().cancel(*unwanted.back().job);
    }
  }
}

void Prefetcher::expect(const std::shared_ptr<const ResolvedConfig>& resolved,
                        std::span<const BatchRequest> requests) {
  if (std::exchange(generation_, fork_generation()) != fork_generation()) {
    expected_.clear();  // After a fork, nobody is making them.
    groups_.reset();
  }
  const bool same_config = resolved_ == resolved;
  if (same_config && std::ranges::equal(expected_, requests, {}, &Expected::request)) {
    start_jobs();
    return;
  }
  if (!same_config) {
    resolved_ = resolved;
    groups_.reset();
  }
  auto earlier = std::exchange(expected_, {});
  for (const BatchRequest& request : requests) {
    const auto kept = std::ranges::find(earlier, request, &Expected::request);
    if (same_config && kept != earlier.end()) {
      expected_.push_back(std::move(*kept));
      earlier.erase(kept);
    } else {
      expected_.push_back({request, nullptr});
    }
  }
  // Unwanted buffers go back to the pool before the new jobs ask for theirs.
  cancel(earlier);
  if (resolved->reads_block_groups && !requests.empty()) {
    (groups_ ? *groups_ : groups_.emplace(resolved)).advance_to(requests);
  }
  start_jobs();
}

void Prefetcher::start_jobs() {
  for (auto& [request, job] : expected_) {
    if (job) {
      continue;
    }
    auto resources = resources_->reserve();
    if (!resources) {
      return;
    }
    if (groups_) {
      resources->groups = groups_->covering(request);
    }
    // A job that could not be queued must not be waited for.
    auto started = std::make_shared<BatchJob>(resolved_, std::move(*resources), request);
    resources_->queue().push(started);
    job = std::move(started);
  }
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
  return resources_->queue().wait(*expected_.front().job, timeout);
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

}  // namespace dlcache
