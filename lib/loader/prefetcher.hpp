// Keeps the batches that one iterator is expected to ask for in the making. One thread uses it at a
// time.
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
  /// `resources` must outlive this, and not be stopped before.
  explicit Prefetcher(LoaderResources& resources) : resources_(&resources) {}
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;

  /// Drops the work that has not started.
  ~Prefetcher();

  /// Makes these the batches in the making, in this order. Work that is still wanted is kept.
  void expect(const std::shared_ptr<const ResolvedConfig>& resolved,
              std::span<const BatchRequest> requests);

  /// These three need an expected batch, and concern the first.
  bool wait(std::chrono::milliseconds timeout);
  BatchJob& finished();
  std::shared_ptr<BatchJob> take();

  /// Of groups, since the last call.
  std::uint64_t take_bytes_read() { return groups_ ? groups_->take_bytes_read() : 0; }

 private:
  struct Expected {
    BatchRequest request;
    /// Null while a GPU's ring has no room for it.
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
