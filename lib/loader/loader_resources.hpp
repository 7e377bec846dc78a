// Owns what all the iterators of one loader share: its job queue on the thread pool, its buffer
// pools, and its rings to the GPUs. One thread uses it at a time.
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

  /// In a forked child this returns a new queue, and the parent's jobs never finish.
  JobQueue& queue();

  /// Returns the memory for one more job, or nothing while a GPU's ring has no free slot.
  std::optional<BatchResources> reserve();

  /// Makes a batch on this thread. The configuration must not use a GPU.
  std::shared_ptr<BatchJob> make(const std::shared_ptr<const ResolvedConfig>& resolved,
                                 BatchRequest request);

  /// Returns the pool that the arrays of batches come from.
  [[nodiscard]] const std::shared_ptr<BufferPool>& buffers() const {
    return resources_.for_batches;
  }

  /// Keeps memory for `depth` prefetched batches of this configuration, and frees any surplus.
  void fit(const ResolvedConfig& resolved, int depth);

  /// Frees the idle buffers, and keeps none for reuse until the next `fit`.
  void rest();

  /// Returns why the GPUs have not yet reached all the batches that they were given, if that is so.
  [[nodiscard]] Backlog backlog() const;

  /// Cancels all work, and waits until the workers and the GPUs no longer use its memory.
  void stop();

 private:
  void open_rings();

  int workers_;
  std::set<int> gpus_;
  /// Whether workers touch memory that is freed with the loader or its owner.
  bool borrows_memory_;
  /// These are the number of slots that each ring may have now, and the most it was ever allowed.
  std::size_t slots_ = 0, peak_slots_ = 0;
  std::size_t kept_buffers_ = 0;
  std::vector<std::shared_ptr<Ring>> rings_;
  BatchResources resources_ = {std::make_shared<BufferPool>(), std::make_shared<BufferPool>()};
  std::optional<JobQueue> queue_;
};

}  // namespace dlcache
