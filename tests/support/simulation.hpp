// Pretend GPUs in host memory. Linking this replaces `open_gpu`. cuda:0, cuda:1 and kSpareGpu work,
// and the others have the faults that are named below.
//
// Work runs only as CUDA's rules force it to, or as a stream's pace allows: in order within a
// stream, and after the events that it waits for. Memory is poisoned when it is new, when it has
// been uploaded, and when it is freed.
#pragma once

#include <cstdint>
#include <limits>

#include "device/gpu.hpp"

namespace dlcache::test {

enum class Pace : std::uint8_t {
  /// Work runs as soon as it may.
  eager,
  random,
  /// Only when the host blocks on it, or has polled it several times.
  lazy,
  /// Only when the host blocks on it.
  stalled,
};

/// A wait that the simulation skips, which is the same as deleting it from the code.
enum class Omission : std::uint8_t {
  none,
  caller_waits_for_upload,
  upload_waits_for_caller,
  caller_waits_for_earlier_caller,
  host_checks_upload,
  teardown_waits_for_upload,
  teardown_waits_for_caller,
};

struct Conditions {
  Pace uploads = Pace::eager;
  /// Of the streams that dlcache did not make.
  Pace callers = Pace::eager;
  std::uint64_t seed = 0;
  Omission omission = Omission::none;
  std::size_t pinned_limit = std::numeric_limits<std::size_t>::max();
  std::size_t device_limit = std::numeric_limits<std::size_t>::max();
};

struct Tally {
  int uploads = 0;
  std::size_t uploaded_bytes = 0;
  int launches = 0;
  int allocations = 0;
  /// Memory, streams and events that are not freed yet.
  int alive = 0;
  /// Times that the host blocked.
  int synchronizations = 0;
  /// Work that ran outside the live memory of its GPU.
  int faults = 0;
};

/// It has no kernel for its architecture, like a V100 under CUDA 13.
inline constexpr int kGpuWithoutKernels = 2;
/// One of its conversions gets the last bit of the last value wrong.
inline constexpr int kGpuWithWrongConversion = 3;
/// Its copy kernel leaves out the last byte of each piece.
inline constexpr int kGpuWithWrongCopy = 4;
/// It cannot be opened.
inline constexpr int kGpuWithOldDriver = 5;
/// It works, but `simulate` does not check it ahead of time.
inline constexpr int kSpareGpu = 6;

/// The stream with this handle is always capturing a graph.
inline constexpr std::uintptr_t kCapturingStream = 0xcafe;

/// Starts afresh. No Gpu may be in use. cuda:0 and cuda:1 have passed their check by then, so that
/// it is in no tally.
void simulate(const Conditions& conditions);

/// Changes `device_limit` while GPUs are in use. Python's tests call this through ctypes.
extern "C" [[gnu::visibility("default")]] void limit_simulated_device_memory(std::size_t bytes);

/// Runs all the work that is queued.
void finish_simulated_work();

Tally simulated_tally();

}  // namespace dlcache::test
