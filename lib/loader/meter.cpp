#include "loader/meter.hpp"

#include <algorithm>
#include <cmath>

namespace dlcache {

void Histogram::add(double time) {
  const auto bucket = static_cast<std::size_t>(16 * std::log2(std::max(time * 1e6, 1.0)));
  ++counts_[std::min(bucket, kBuckets - 1)];
  sums_[std::min(bucket, kBuckets - 1)] += time;
  ++count_;
  largest_ = std::max(largest_, time);
}

double Histogram::quantile(double share) const {
  double left = share * static_cast<double>(count_);
  for (std::size_t i = 0; i < kBuckets; ++i) {
    const auto count = static_cast<double>(counts_[i]);
    left -= count;
    if (count > 0 && left <= 0) {
      return std::min(sums_[i] / count, largest_);
    }
  }
  return largest_;
}

double Histogram::sum_of_largest(double share) const {
  double left = share * static_cast<double>(count_);
  double sum = 0;
  for (std::size_t i = kBuckets; i-- > 0 && left > 0;) {
    if (const auto count = static_cast<double>(counts_[i]); count > 0) {
      sum += sums_[i] * std::min(left / count, 1.0);
      left -= count;
    }
  }
  return sum;
}

template <typename Change>
void Meter::count(const Change& change) {
  change(total_);
  change(recent_);
}

void Meter::advance_to(Clock::time_point now) {
  const double passed = seconds(now - std::exchange(counted_until_, now));
  count([&](LoaderStats& stats) { stats.elapsed += started_ ? passed : 0; });
}

void Meter::close_batch() {
  if (const auto wait = std::exchange(open_wait_, std::nullopt)) {
    count([&](LoaderStats& stats) { stats.waits.add(*wait); });
  }
}

void Meter::start_epoch(Clock::time_point now) {
  counted_until_ = now;
  begins_epoch_ = true;
  waiting_ = 0;
}

void Meter::end_epoch(Clock::time_point now) { advance_to(now); }

void Meter::deliver(std::int64_t samples, const Cost& cost, std::uint64_t more_bytes,
                    Backlog backlog, Clock::time_point now) {
  close_batch();
  advance_to(now);
  const double waited = backlog == Backlog::model ? 0 : waiting_;
  // The wait is taken to have ended now, in one piece.
  const double before_reads = seconds(now - cost.reads_began);
  const double for_storage = backlog == Backlog::upload
                                 ? 0
                                 : std::min(waited, before_reads) - seconds(now - cost.reads_ended);
  const double reading = seconds(cost.reads_ended - std::max(cost.reads_began, read_until_));
  read_until_ = std::max(read_until_, cost.reads_ended);
  count([&](LoaderStats& stats) {
    ++stats.batches;
    stats.samples += samples;
    stats.bytes_read += cost.bytes_read + more_bytes;
    stats.reading += std::max(reading, 0.0);
    stats.time_spent.add(cost.time_spent);
    if (!started_) {
      stats.first_wait = waited;
      return;
    }
    stats.waited += waited;
    stats.for_storage += std::max(for_storage, 0.0);
    stats.for_upload += backlog == Backlog::upload ? waited : 0;
    stats.epoch_starts += begins_epoch_ ? 1 : 0;
    stats.at_epoch_starts += begins_epoch_ ? waited : 0;
  });
  open_wait_ = std::exchange(started_, true) ? std::optional(waited) : std::nullopt;
  begins_epoch_ = false;
  waiting_ = 0;
}

void Meter::charge(double python, double upload, Clock::time_point now) {
  if (!open_wait_) {
    total_.first_wait += python + upload;
    counted_until_ = now;
    return;
  }
  *open_wait_ += python + upload;
  advance_to(now);
  count([&](LoaderStats& stats) {
    stats.waited += python + upload;
    stats.for_python += python;
    stats.for_upload += upload;
  });
}

LoaderStats Meter::total() const {
  LoaderStats stats = total_;
  if (open_wait_) {
    stats.waits.add(*open_wait_);
  }
  return stats;
}

void Meter::reset(Clock::time_point now) {
  close_batch();
  total_ = {};
  counted_until_ = now;
  waiting_ = 0;
}

std::optional<LoaderStats> Meter::take_recent(double length) {
  constexpr std::int64_t kEnoughBatches = 10;
  if (recent_.elapsed < length || recent_.batches < kEnoughBatches) {
    return std::nullopt;
  }
  close_batch();
  return std::exchange(recent_, {});
}

}  // namespace dlcache
