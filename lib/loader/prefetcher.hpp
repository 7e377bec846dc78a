// Runs a job for each batch that one iterator is expected to ask for. One thread uses it at a time.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <span>

#include "base/fork.hpp"
#include "loader/loader_resources.hpp"

namespace dlcache {

class Prefetcher {
 public:
  /// `resources` must outlive this, and must not be stopped while this exists.
  explicit Prefetcher(LoaderResources& resources) : resources_(&resources) {}
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;

  /// Drops the work that has not started.
  ~Prefetcher();

  /// Replaces the list of expected batches, which are made in this order. Jobs still wanted go on.
  void expect(const std::shared_ptr<const ResolvedConfig>& resolved,
              std::span<const BatchRequest> requests);

  /// These three wait for the first expected batch, which must exist. `take` also removes it.
  bool wait(std::chrono::milliseconds timeout);
  BatchJob& finished();
  std::shared_ptr<BatchJob> take();

  /// Returns the bytes read for the groups of a block shuffle since the last call.
  std::uint64_t take_bytes_read() { return groups_ ? groups_->take_bytes_read() : 0; }

 private:
  struct Expected {
    BatchRequest request;
    /// This is null while a GPU's ring has no free slot for the batch.
    std::shared_ptr<BatchJob> job;
  };

  void cancel(std::deque<Expected>& unwanted);
  void start_jobs();

  LoaderResources* resources_;
  std::uint64_t generation_ = fork_generation();
  std::shared_ptr<const ResolvedConfig> resolved_;
  std::deque<Expected> expected_;
  std::optional<BlockGroupReader> groups_;
};

}  // namespace dlcache
