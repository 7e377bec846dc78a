// Makes one batch on the thread pool, in three stages. `prepare` plans every sample, lists what the
// plans need from storage, and allocates the batch. `read` fetches those bytes. Each `run` then
// renders a few samples. With a Callback, planning is the slow part, so a first round of those
// stages plans the samples in parallel, and a second does the rest.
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

  /// Returns the batch or, unless the workers collate, a batch for each sample. If anything went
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
  [[nodiscard]] bool has_another_round() const override { return plans_in_tasks_; }

  [[nodiscard]] std::size_t samples() const {
    return static_cast<std::size_t>(request_.positions.size());
  }
  [[nodiscard]] SampleRequest request_for(std::size_t sample) const;
  /// These two begin a round, and return its number of tasks.
  std::size_t prepare_planning();
  std::size_t prepare_rendering();
  void join_plans();
  void expect_reads(std::size_t count);
  void plan(std::size_t sample);
  void render(std::size_t task);
  void finish();

  std::shared_ptr<const ResolvedConfig> resolved_;
  BatchResources resources_;
  BatchRequest request_;
  std::optional<Epoch> epoch_;
  Reads reads_;
  /// Whether the round under way is the one that plans. Each sample has its own reads in that.
  bool plans_in_tasks_ = false;
  std::vector<Reads> sample_reads_;
  std::atomic<std::size_t> failed_sample_ = SIZE_MAX;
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
