// Where a thread's time goes. Activities are named by strings that live for good.
#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace dlcache {

using Clock = std::chrono::steady_clock;

inline double seconds(Clock::duration span) { return std::chrono::duration<double>(span).count(); }

/// In seconds.
struct Effort {
  std::vector<std::pair<std::string_view, double>> activities;
  /// Their sum, and the system calls that measure `on_core`. The kernel likes to hand a crowded
  /// core to another thread in those, which no activity is to blame for.
  double occupied = 0;
  /// Less than that if the thread waited for a core, or for a page.
  double on_core = 0;
  /// Page faults that waited for the storage.
  std::int64_t misses = 0;

  void add(std::string_view activity, double time);
  void add(const Effort& other);
  [[nodiscard]] double total() const;
};

/// While it exists, this thread's time is added to `effort`: under `activity`, or under that of the
/// innermost Timed. It costs a few system calls. Stopwatches do not nest.
class Stopwatch {
 public:
  Stopwatch(Effort& effort, std::string_view activity);
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch();

 private:
  friend class Timed;

  /// Returns the activity that ends.
  std::string_view turn_to(std::string_view activity);

  Effort* effort_;
  std::string_view activity_;
  Clock::time_point started_, since_;
};

/// Does nothing on a thread without a Stopwatch.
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

/// The activities that are not a transform's own pass.
inline constexpr std::string_view kPlanning = "planning";
inline constexpr std::string_view kDecoding = "decoding";
/// All that moves pixels, or only copies values into the batch.
inline constexpr std::string_view kGeometry = "geometry";

}  // namespace dlcache
