// Keeps the batches that are expected next in the making. One thread uses it at a time.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <span>

#include "loader/batch_job.hpp"

namespace dlcache {

class Prefetcher {
 public:
  /// Later recipes must have the same workers, prefetch depth and GPUs.
  explicit Prefetcher(const Recipe& recipe);
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  ~Prefetcher();

  /// Makes these the batches in the making, in this order. Work that is still wanted is kept.
  void expect(const std::shared_ptr<const Recipe>& recipe, std::span<const BatchRequest> requests);

  /// These three need an expected batch, and concern the first.
  bool wait(std::chrono::milliseconds timeout);
  BatchJob& finished();
  std::shared_ptr<BatchJob> take();

  /// Makes one that was not expected, on this thread. The recipe has no GPU.
  std::shared_ptr<BatchJob> make(const std::shared_ptr<const Recipe>& recipe, BatchRequest request);

  /// With `resting`, keeps no memory for later batches.
  void rest(bool resting);

  /// What keeps the GPUs from the batches that they were given, if anything does.
  [[nodiscard]] Backlog backlog() const;

  /// Of windows, since the last call.
  std::uint64_t take_bytes_read() { return windows_ ? windows_->take_bytes_read() : 0; }

  /// Drops all work, and waits for the workers and the GPUs to let go of it.
  void stop();

 private:
  struct Expected {
    BatchRequest request;
    /// Null while a GPU's ring has no room for it.
    std::shared_ptr<BatchJob> job;
  };

  JobQueue& queue();
  void start_jobs();

  int workers_;
  std::size_t slots_;
  /// Whether workers touch memory that goes away with the loader or its owner.
  bool borrows_memory_;
  bool resting_ = true;
  std::vector<std::shared_ptr<Ring>> rings_;
  Supplies supplies_ = {std::make_shared<BufferPool>(), std::make_shared<BufferPool>()};
  std::optional<JobQueue> queue_;
  std::optional<WindowReader> windows_;
  std::shared_ptr<const Recipe> recipe_;
  std::deque<Expected> expected_;
};

}  // namespace dlcache
