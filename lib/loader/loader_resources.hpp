// What all the iterators of one loader share: its turn on the workers, its buffers, and its rings
// to the GPUs. One thread uses it at a time.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "loader/batch_job.hpp"

namespace dlcache {

class LoaderResources {
 public:
  /// Later configurations must have the same workers and GPUs.
  explicit LoaderResources(const ResolvedConfig& resolved);
  LoaderResources(const LoaderResources&) = delete;
  LoaderResources& operator=(const LoaderResources&) = delete;
  ~LoaderResources();

  /// In a forked child this is a new queue, and the jobs of the parent's never finish.
  JobQueue& queue();

  /// What one more job needs. Nothing while a GPU's ring has no room for it.
  std::optional<BatchResources> reserve();

  /// Makes a batch on this thread. The configuration has no GPU.
  std::shared_ptr<BatchJob> make(const std::shared_ptr<const ResolvedConfig>& resolved,
                                 BatchRequest request);

  /// Returns the pool that the arrays of batches come from.
  [[nodiscard]] const std::shared_ptr<BufferPool>& buffers() const {
    return resources_.for_batches;
  }

  /// Keeps memory for this many prefetched batches of the configuration, and frees what is beyond
  /// that.
  void fit(const ResolvedConfig& resolved, int depth);

  /// Keeps no buffers for later batches, until the next `fit`.
  void rest();

  /// What keeps the GPUs from the batches that they were given, if anything does.
  [[nodiscard]] Backlog backlog() const;

  /// Drops all work, and waits for the workers and the GPUs to let go of it.
  void stop();

 private:
  void open_rings();

  int workers_;
  std::set<int> gpus_;
  /// Whether workers touch memory that goes away with the loader or its owner.
  bool borrows_memory_;
  /// The slots that each ring may have now, and the most that it was ever allowed.
  std::size_t slots_ = 0, peak_slots_ = 0;
  std::size_t kept_buffers_ = 0;
  std::vector<std::shared_ptr<Ring>> rings_;
  BatchResources resources_ = {std::make_shared<BufferPool>(), std::make_shared<BufferPool>()};
  std::optional<JobQueue> queue_;
};

}  // namespace dlcache
