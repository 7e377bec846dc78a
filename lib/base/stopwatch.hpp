// Measures where a thread's time goes. An activity's name must stay valid until the process ends.
#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace dlcache {

using Clock = std::chrono::steady_clock;

inline double seconds(Clock::duration span) { return std::chrono::duration<double>(span).count(); }

/// The time that some work took, in seconds, in total and for each activity.
struct WorkerTime {
  std::vector<std::pair<std::string_view, double>> activities;
  /// This is the activities' sum plus the system calls that measure `cpu_time`. The kernel often
  /// gives a busy core to another thread during those calls, which is no activity's fault.
  double occupied = 0;
  /// This is the CPU time. It is below `occupied` if the thread waited for a core or a page.
  double cpu_time = 0;
  /// Counts the page faults that waited for storage.
  std::int64_t major_faults = 0;

  void add(std::string_view activity, double time);
  void add(const WorkerTime& other);
  [[nodiscard]] double total() const;
};

/// While a Stopwatch exists, this thread's time is added to `effort`, under `activity` or that of
/// the innermost Timed. It costs a few system calls. Stopwatches must not be nested.
class Stopwatch {
 public:
  Stopwatch(WorkerTime& time_spent, std::string_view activity);
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch();

 private:
  friend class Timed;
  friend void count_delegated(std::string_view activity, double time);

  /// Switches to `activity`, and returns the previous one.
  std::string_view switch_to(std::string_view activity);

  WorkerTime* time_spent_;
  std::string_view activity_;
  Clock::time_point started_, since_;
};

/// While a Timed exists, the thread's Stopwatch counts time under `activity`. It does nothing on a
/// thread that has no Stopwatch.
class Timed {
 public:
  explicit Timed(std::string_view activity);
  Timed(const Timed&) = delete;
  Timed& operator=(const Timed&) = delete;
  ~Timed();

 private:
  Stopwatch* watch_;
  std::string_view outer_;
};

/// Says that the thread has just waited this many seconds while another process did its work. They
/// count under `activity`, and as CPU time.
void count_delegated(std::string_view activity, double time);

/// Returns a copy of the name that stays valid until the process ends.
std::string_view lasting_name(std::string_view name);

/// These activities cover the time that is not counted under a transform's name.
inline constexpr std::string_view kPlanning = "planning";
inline constexpr std::string_view kDecoding = "decoding";
/// Geometry covers all work that moves pixels, or only copies values into the batch.
inline constexpr std::string_view kGeometry = "geometry";

}  // namespace dlcache
