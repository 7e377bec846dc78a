#include "base/stopwatch.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <ctime>

#include "base/per_thread.hpp"

namespace dlcache {
namespace {

/// Adds this thread's counters so far, times `sign`.
void add_usage(Effort& effort, int sign) {
  timespec used = {};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  effort.on_core +=
      sign * seconds(std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec));
  rusage usage = {};
  ::getrusage(RUSAGE_THREAD, &usage);
  effort.misses += sign * usage.ru_majflt;
}

}  // namespace

void Effort::add(std::string_view activity, double time) {
  const auto found =
      std::ranges::find(activities, activity, &decltype(activities)::value_type::first);
  if (found == activities.end()) {
    activities.emplace_back(activity, time);
  } else {
    found->second += time;
  }
}

void Effort::add(const Effort& other) {
  for (const auto& [activity, time] : other.activities) {
    add(activity, time);
  }
  occupied += other.occupied;
  on_core += other.on_core;
  misses += other.misses;
}

double Effort::total() const {
  double sum = 0;
  for (const auto& [activity, time] : activities) {
    sum += time;
  }
  return sum;
}

Stopwatch::Stopwatch(Effort& effort, std::string_view activity)
    : effort_(&effort), activity_(activity), started_(Clock::now()) {
  // More than there are activities, since the destructors that add one must not allocate.
  constexpr std::size_t kMaxActivities = 48;
  effort.activities.reserve(kMaxActivities);
  add_usage(effort, -1);
  since_ = Clock::now();
  per_thread<Stopwatch*>() = this;
}

Stopwatch::~Stopwatch() {
  per_thread<Stopwatch*>() = nullptr;
  turn_to({});
  add_usage(*effort_, 1);
  effort_->occupied += seconds(Clock::now() - started_);
}

std::string_view Stopwatch::turn_to(std::string_view activity) {
  const auto now = Clock::now();
  effort_->add(activity_, seconds(now - std::exchange(since_, now)));
  return std::exchange(activity_, activity);
}

Timed::Timed(std::string_view activity) : watch_(per_thread<Stopwatch*>()) {
  if (watch_ != nullptr) {
    outer_ = watch_->turn_to(activity);
  }
}

Timed::~Timed() {
  if (watch_ != nullptr) {
    watch_->turn_to(outer_);
  }
}

}  // namespace dlcache
