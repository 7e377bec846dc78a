// Reads the windows of a block shuffle into the page cache, block by block and ahead of their
// batches, and lets go of them afterwards. One thread uses a WindowReader at a time.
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

class WindowJob;
using Windows = std::vector<std::shared_ptr<WindowJob>>;

/// Its window stays in memory for as long as it exists.
class WindowJob final : public Job {
 public:
  /// An epoch, and a window of it.
  using Number = std::pair<std::int64_t, std::int64_t>;
  using Counter = std::shared_ptr<std::atomic<std::uint64_t>>;

  /// It lets go of `retired` first, since that takes too long for the thread that asks for batches.
  WindowJob(std::shared_ptr<const ResolvedConfig> resolved, Number number, Windows retired,
            Counter bytes_read);

  /// Any thread may call these three.
  [[nodiscard]] bool is_read() const { return blocks_left_ == 0 && !failed_; }

  /// Helps with the blocks that are left, and waits for the rest. Throws Error unless all were
  /// read: touching bytes that the storage cannot give would raise SIGBUS.
  void finish();

  /// Fails the blocks that are left, so it is only for a window whose batches nobody will take.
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
  Windows retired_;
  Counter bytes_read_;
  std::vector<Reads> blocks_;
  std::atomic<std::size_t> next_block_ = 0;
  std::atomic<std::size_t> blocks_left_;
  std::atomic<bool> abandoned_ = false;
  std::atomic<bool> failed_ = false;
};

class WindowReader {
 public:
  /// Whether a configuration's batches gain by it. Throws Error if its windows cannot fit in
  /// memory.
  static bool suits(const ResolvedConfig& resolved);

  explicit WindowReader(std::shared_ptr<const ResolvedConfig> resolved);
  WindowReader(const WindowReader&) = delete;
  WindowReader& operator=(const WindowReader&) = delete;
  ~WindowReader();

  /// Reads the window where the first of these batches starts, and the next. Of the other windows,
  /// it keeps those that the batches lie in, and abandons the rest.
  void advance_to(std::span<const BatchRequest> expected);

  /// Those that a batch lies in.
  Windows covering(const BatchRequest& batch);

  /// Since the last call.
  std::uint64_t take_bytes_read() { return bytes_read_->exchange(0); }

 private:
  [[nodiscard]] WindowJob::Number after(WindowJob::Number number) const;
  [[nodiscard]] std::int64_t window_of(std::int64_t position) const;
  [[nodiscard]] Slice windows_of(Slice positions) const;
  const std::shared_ptr<WindowJob>& start(WindowJob::Number number);

  std::shared_ptr<const ResolvedConfig> resolved_;
  /// Every epoch has its windows at the same positions.
  Epoch any_epoch_;
  JobQueue queue_;
  std::map<WindowJob::Number, std::shared_ptr<WindowJob>> jobs_;
  Windows retired_;
  WindowJob::Counter bytes_read_ = std::make_shared<std::atomic<std::uint64_t>>(0);
};

}  // namespace dlcache
