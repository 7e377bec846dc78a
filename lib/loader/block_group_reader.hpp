// Reads the groups of a block shuffle into the page cache, block by block and ahead of their
// batches, and releases them afterwards. One thread uses a BlockGroupReader at a time.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "base/thread_pool.hpp"
#include "loader/batch_request.hpp"
#include "loader/resolved_config.hpp"
#include "store/reads.hpp"

namespace dlcache {

class BlockGroupJob;
using BlockGroups = std::vector<std::shared_ptr<BlockGroupJob>>;

/// Reads one group on the thread pool. The group stays in memory for as long as the job exists.
class BlockGroupJob final : public Job {
 public:
  /// Identifies a group by its epoch, and its number within that epoch.
  using Number = std::pair<std::int64_t, std::int64_t>;
  using Counter = std::shared_ptr<std::atomic<std::uint64_t>>;

  /// The job first releases `retired`, since that is too slow for the thread that asks for batches.
  BlockGroupJob(std::shared_ptr<const ResolvedConfig> resolved, Number number, BlockGroups retired,
                Counter bytes_read);

  /// Returns whether every block was read. Any thread may call this, `finish` and `abandon`.
  [[nodiscard]] bool is_read() const { return blocks_left_ == 0 && !failed_; }

  /// Helps to read the remaining blocks, and waits for those in progress. Throws Error unless all
  /// were read, since touching mapped bytes that the storage cannot deliver would raise SIGBUS.
  void finish();

  /// Makes the unread blocks fail. Call it only for a group whose batches nobody will take.
  void abandon() { abandoned_ = true; }

 private:
  std::size_t prepare() override { return 0; }
  [[nodiscard]] std::size_t reads() const override;
  void read(std::size_t number) override;
  void read_blocks();
  void read_block(std::size_t number);

  std::shared_ptr<const ResolvedConfig> resolved_;
  Epoch epoch_;
  Slice places_;
  BlockGroups retired_;
  Counter bytes_read_;
  std::vector<Reads> blocks_;
  std::atomic<std::size_t> next_block_ = 0;
  std::atomic<std::size_t> blocks_left_;
  std::atomic<bool> abandoned_ = false;
  std::atomic<bool> failed_ = false;
};

class BlockGroupReader {
 public:
  /// Returns whether reading whole groups helps. Throws Error if the groups cannot fit in memory.
  static bool suits(const ResolvedConfig& resolved);

  explicit BlockGroupReader(std::shared_ptr<const ResolvedConfig> resolved);
  BlockGroupReader(const BlockGroupReader&) = delete;
  BlockGroupReader& operator=(const BlockGroupReader&) = delete;
  ~BlockGroupReader();

  /// Starts reading the group in which the first batch starts, and the next one. Of the other
  /// groups, it keeps those that the batches lie in, and abandons the rest.
  void advance_to(std::span<const BatchRequest> expected);

  /// Returns the groups that a batch lies in, and starts reading any that have not been started.
  BlockGroups covering(const BatchRequest& batch);

  /// Returns the number of bytes read since the last call.
  std::uint64_t take_bytes_read() { return bytes_read_->exchange(0); }

 private:
  [[nodiscard]] BlockGroupJob::Number after(BlockGroupJob::Number number) const;
  [[nodiscard]] std::int64_t group_of(std::int64_t position) const;
  [[nodiscard]] Slice groups_of(Slice positions) const;
  const std::shared_ptr<BlockGroupJob>& start(BlockGroupJob::Number number);

  std::shared_ptr<const ResolvedConfig> resolved_;
  /// Every epoch has its groups at the same positions.
  Epoch any_epoch_;
  JobQueue queue_;
  std::map<BlockGroupJob::Number, std::shared_ptr<BlockGroupJob>> jobs_;
  BlockGroups retired_;
  BlockGroupJob::Counter bytes_read_ = std::make_shared<std::atomic<std::uint64_t>>(0);
};

}  // namespace dlcache
