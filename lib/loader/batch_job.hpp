// Makes one batch on the thread pool, in three stages. `prepare` plans every sample, lists what the
// plans need from storage, and allocates the batch. `read` fetches those bytes. Each `run` then
// renders a few samples.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "base/thread_pool.hpp"
#include "batch/planned_batch.hpp"
#include "loader/batch_request.hpp"
#include "loader/block_group_reader.hpp"
#include "loader/meter.hpp"
#include "store/reads.hpp"

namespace dlcache {

/// The memory that a job makes its batch in.
struct BatchResources {
  std::shared_ptr<BufferPool> for_batches, for_reads;
  /// There is one for each GPU that the batch goes to.
  std::vector<std::shared_ptr<StagingSlot>> staging_slots = {};
  /// The groups of a block shuffle that hold the batch's samples, if the loader reads whole groups.
  /// The job then waits for them, since reads of its own would be scattered.
  BlockGroups groups = {};
};

/// Its public methods may be called only once the job is done.
class BatchJob final : public Job {
 public:
  BatchJob(std::shared_ptr<const ResolvedConfig> resolved, BatchResources resources,
           BatchRequest request);

  /// Returns the batch or, for a loader with a map, a batch for each sample. If anything went
  /// wrong, it throws that instead.
  std::vector<StagedBatch>& result();
  [[nodiscard]] const Cost& cost() const { return cost_; }
  /// Returns the memory that the job took for the batch and for its reads.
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
  BatchPlan plan_;
  std::vector<PlannedBatch> batches_;
  std::vector<StagedBatch> result_;
  std::size_t batch_bytes_ = 0;
  std::size_t read_count_ = 0;
  std::size_t plans_per_task_ = 1;
  /// There is one for each task.
  std::vector<WorkerTime> task_times_;
  Cost cost_;
  std::atomic<std::size_t> reads_left_ = 0;
  std::atomic<std::size_t> tasks_left_ = 0;
};

}  // namespace dlcache
