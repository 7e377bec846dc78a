// Counts how long a loader's consumer waits, and what for, in memory that does not grow. The clock
// starts with the first batch, and stands still between the end of an epoch and the next one's
// start.
#pragma once

#include <array>
#include <optional>

#include "base/stopwatch.hpp"
#include "device/ring.hpp"

namespace dlcache {

/// What making a batch took.
struct Cost {
  Effort effort;
  std::uint64_t bytes_read = 0;
  /// From when to when it waited for the storage.
  Clock::time_point reads_began, reads_ended;
  /// The parts that workers could draw at once.
  std::size_t tasks = 0;
};

/// Lengths of time from a microsecond up, each kept to within 5%.
class Histogram {
 public:
  void add(double time);

  /// 0 if it is empty.
  [[nodiscard]] double quantile(double share) const;
  [[nodiscard]] double largest() const { return largest_; }

  /// The sum of the largest `share` of them.
  [[nodiscard]] double sum_of_largest(double share) const;

 private:
  static constexpr std::size_t kBuckets = 512;

  std::array<std::int64_t, kBuckets> counts_ = {};
  std::array<double, kBuckets> sums_ = {};
  std::int64_t count_ = 0;
  double largest_ = 0;
};

/// Times are in seconds.
struct LoaderStats {
  std::int64_t batches = 0;
  std::int64_t samples = 0;
  std::uint64_t bytes_read = 0;
  double elapsed = 0;
  /// Within that: the consumer's waiting, and the parts of it that these caused.
  double waited = 0, for_storage = 0, for_python = 0, for_upload = 0;
  /// The batches that began an epoch, and the waiting for them.
  std::int64_t epoch_starts = 0;
  double at_epoch_starts = 0;
  /// While any batch's reads were outstanding.
  double reading = 0;
  Effort effort;
  Histogram waits;
  /// For the very first batch, which nothing else here counts.
  double first_wait = 0;

  [[nodiscard]] double share_waited() const { return elapsed > 0 ? waited / elapsed : 0; }
};

class Meter {
 public:
  void start_epoch(Clock::time_point now);
  void end_epoch(Clock::time_point now);

  /// Adds to the wait for the coming batch, and returns all of it.
  double wait(double time) { return waiting_ += time; }

  /// Ends that wait. It costs nothing if the GPU was busy with the model meanwhile.
  void deliver(std::int64_t samples, const Cost& cost, std::uint64_t more_bytes, Backlog backlog,
               Clock::time_point now);

  /// The consumer has just spent this long on finishing the last batch.
  void charge(double python, double upload, Clock::time_point now);

  [[nodiscard]] LoaderStats total() const;
  void reset(Clock::time_point now);

  /// The figures since it last gave any, once they cover this long and enough batches.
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
  /// The wait for the last batch, which `charge` may still add to. Unset for the very first.
  std::optional<double> open_wait_;
};

}  // namespace dlcache
