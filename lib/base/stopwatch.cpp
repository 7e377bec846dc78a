#include "base/stopwatch.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <ctime>
#include <set>
#include <string>

#include "base/fork.hpp"
#include "base/per_thread.hpp"

namespace dlcache {
namespace {

/// Adds this thread's counters so far, times `sign`.
void add_usage(WorkerTime& time_spent, int sign) {
  timespec used = {};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  time_spent.cpu_time +=
      sign * seconds(std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec));
  rusage usage = {};
  ::getrusage(RUSAGE_THREAD, &usage);
  time_spent.major_faults += sign * usage.ru_majflt;
}

}  // namespace

void WorkerTime::add(std::string_view activity, double time) {
  const auto found =
      std::ranges::find(activities, activity, &decltype(activities)::value_type::first);
  if (found == activities.end()) {
    activities.emplace_back(activity, time);
  } else {
    found->second += time;
  }
}

void WorkerTime::add(const WorkerTime& other) {
  for (const auto& [activity, time] : other.activities) {
    add(activity, time);
  }
  occupied += other.occupied;
  cpu_time += other.cpu_time;
  major_faults += other.major_faults;
}

double WorkerTime::total() const {
  double sum = 0;
  for (const auto& [activity, time] : activities) {
    sum += time;
  }
  return sum;
}

Stopwatch::Stopwatch(WorkerTime& time_spent, std::string_view activity)
    : time_spent_(&time_spent), activity_(activity), started_(Clock::now()) {
  // More than there are activities, since the destructors that add one must not allocate.
  constexpr std::size_t kMaxActivities = 48;
  time_spent.activities.reserve(kMaxActivities);
  add_usage(time_spent, -1);
  since_ = Clock::now();
  per_thread<Stopwatch*>() = this;
}

Stopwatch::~Stopwatch() {
  per_thread<Stopwatch*>() = nullptr;
  switch_to({});
  add_usage(*time_spent_, 1);
  time_spent_->occupied += seconds(Clock::now() - started_);
}

std::string_view Stopwatch::switch_to(std::string_view activity) {
  const auto now = Clock::now();
  time_spent_->add(activity_, seconds(now - std::exchange(since_, now)));
  return std::exchange(activity_, activity);
}

Timed::Timed(std::string_view activity) : watch_(per_thread<Stopwatch*>()) {
  if (watch_ != nullptr) {
    outer_ = watch_->switch_to(activity);
  }
}

Timed::~Timed() {
  if (watch_ != nullptr) {
    watch_->switch_to(outer_);
  }
}

void count_delegated(std::string_view activity, double time) {
  if (Stopwatch* watch = per_thread<Stopwatch*>()) {
    watch->time_spent_->add(activity, time);
    watch->time_spent_->cpu_time += time;
    watch->since_ +=
        std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(time));
  }
}

std::string_view lasting_name(std::string_view name) {
  static constinit std::set<std::string, std::less<>>* names = nullptr;
  const std::scoped_lock lock(fork_safe_mutex());
  if (names == nullptr) {
    names = new std::set<std::string, std::less<>>;
  }
  return *names->emplace(name).first;
}

}  // namespace dlcache
