// Makes one batch. Preparing plans every sample, lists what it needs from the storage and allocates
// the arrays. Once that is read, the tasks each fill a run of samples.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "base/thread_pool.hpp"
#include "loader/batch_request.hpp"
#include "loader/block_group_reader.hpp"
#include "loader/collator.hpp"
#include "loader/meter.hpp"
#include "store/reads.hpp"

namespace dlcache {

/// What a job works with.
struct BatchResources {
  std::shared_ptr<BufferPool> for_batches, for_reads;
  /// One for each of the configuration's GPUs.
  std::vector<std::shared_ptr<StagingSlot>> staging_slots = {};
  /// Those that the positions lie in, if the loader reads groups. The job then waits for them,
  /// since reads of its own would be scattered.
  BlockGroups groups = {};
};

class BatchJob final : public Job {
 public:
  BatchJob(std::shared_ptr<const ResolvedConfig> resolved, BatchResources resources,
           BatchRequest request);

  /// Once the job is done: the batch, or one for each sample if the configuration keeps those
  /// apart. Throws what went wrong instead, if anything did.
  std::vector<StagedBatch>& result();

  /// Once the job is done.
  [[nodiscard]] const Cost& cost() const { return cost_; }

  /// Once the job is done: the memory that it took for the batch and for its reads.
  [[nodiscard]] std::uint64_t bytes() const { return batch_bytes_ + cost_.bytes_read; }

 private:
  std::size_t prepare() override;
  [[nodiscard]] std::size_t reads() const override { return read_count_; }
  void read(std::size_t number) override;
  void run(std::size_t task) override;
  void finish();

  std::shared_ptr<const ResolvedConfig> resolved_;
  BatchResources resources_;
  BatchRequest request_;
  Reads reads_;
  /// What the plans' `others` refer to.
  std::vector<ValueSlice> others_;
  /// One for each frame of each sample.
  std::vector<Plan> plans_;
  std::vector<Collator> collators_;
  std::vector<StagedBatch> result_;
  std::size_t batch_bytes_ = 0;
  std::size_t read_count_ = 0;
  std::size_t plans_per_task_ = 1;
  /// One for each task.
  std::vector<Effort> efforts_;
  Cost cost_;
  std::atomic<std::size_t> reads_left_ = 0;
  std::atomic<std::size_t> tasks_left_ = 0;
};

}  // namespace dlcache
