// Measures how long a loader's consumer waits, and for what, in constant memory. The clock starts
// with the first batch, and stops between epochs. One thread uses a Meter at a time.
#pragma once

#include <array>
#include <optional>

#include "base/stopwatch.hpp"
#include "device/ring.hpp"

namespace dlcache {

/// The work and the reads that making one batch took.
struct Cost {
  WorkerTime time_spent;
  std::uint64_t bytes_read = 0;
  /// The batch waited for the storage between these two times.
  Clock::time_point reads_began, reads_ended;
  /// This is the number of tasks that workers could render in parallel.
  std::size_t tasks = 0;
};

/// A histogram of durations in seconds. Those of a microsecond or more are accurate to within 5%.
class Histogram {
 public:
  void add(double time);

  /// Returns 0 if the histogram is empty.
  [[nodiscard]] double quantile(double share) const;
  [[nodiscard]] double largest() const { return largest_; }

  /// Returns the sum of the longest durations, such as the longest tenth if `share` is 0.1.
  [[nodiscard]] double sum_of_largest(double share) const;

 private:
  static constexpr std::size_t kBuckets = 512;

  std::array<std::int64_t, kBuckets> counts_ = {};
  std::array<double, kBuckets> sums_ = {};
  std::int64_t count_ = 0;
  double largest_ = 0;
};

/// A loader's totals over some period. Times are in seconds.
struct LoaderStats {
  std::int64_t batches = 0;
  std::int64_t samples = 0;
  std::uint64_t bytes_read = 0;
  double elapsed = 0;
  /// The consumer waited for `waited` of the elapsed time. The other three are parts of that wait.
  double waited = 0, for_storage = 0, for_python = 0, for_upload = 0;
  /// These two are the number of batches that began an epoch, and the time spent waiting for them.
  std::int64_t epoch_starts = 0;
  double at_epoch_starts = 0;
  /// This is the time during which any batch had reads outstanding.
  double reading = 0;
  WorkerTime time_spent;
  Histogram waits;
  /// This is the wait for the very first batch, which the other waiting times leave out.
  double first_wait = 0;

  [[nodiscard]] double share_waited() const { return elapsed > 0 ? waited / elapsed : 0; }
};

class Meter {
 public:
  void start_epoch(Clock::time_point now);
  void end_epoch(Clock::time_point now);

  /// Adds to the wait for the coming batch, and returns the whole wait so far.
  double wait(double time) { return waiting_ += time; }

  /// Records a batch and ends that wait, which is not counted if the model kept the GPU busy.
  void deliver(std::int64_t samples, const Cost& cost, std::uint64_t more_bytes, Backlog backlog,
               Clock::time_point now);

  /// Adds the seconds that the consumer has just spent finishing the last batch to the wait for it.
  void charge(double python, double upload, Clock::time_point now);

  [[nodiscard]] LoaderStats total() const;
  void reset(Clock::time_point now);

  /// Returns the figures since its last result, once they span `length` seconds and ten batches.
  std::optional<LoaderStats> take_recent(double length);

 private:
  template <typename Change>
  void count(const Change& change);
  void advance_to(Clock::time_point now);
  void close_batch();

  LoaderStats total_, recent_;
  bool started_ = false;
  bool begins_epoch_ = false;
  Clock::time_point counted_until_, read_until_;
  double waiting_ = 0;
  /// This is the last batch's wait, which `charge` may add to. It is unset for the very first.
  std::optional<double> open_wait_;
};

}  // namespace dlcache
