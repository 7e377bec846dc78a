// Runs a loader's Callbacks in the processes that dlcache/_python_steps/workers.py has forked. A
// loader's thread writes a sample into one worker's shared memory, and sleeps until the reply is
// there. So a worker takes that thread's core, and no call needs this process's GIL.
//
// The memory holds the arrays and then a JSON header. A message on the socket is the header's
// offset and length, as two 64-bit numbers.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <deque>
#include <stdexcept>
#include <tuple>

#include "base/json.hpp"
#include "batch/buffer_pool.hpp"
#include "dlcache/transforms.hpp"

namespace dlcache::python {

/// Its text is JSON, with the sample's "index" and either what a step "raised" or how its worker
/// "died". The package makes the user's exception of it.
class StepFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Any thread may use it. In a forked child, it makes no calls and ends no process.
class StepWorkers : public std::enable_shared_from_this<StepWorkers> {
 public:
  /// A worker's process, the socket to it, and its shared memory.
  using Handles = std::tuple<pid_t, int, int>;

  /// It takes over the processes and the descriptors. The memory of up to `results` returned images
  /// is kept for reuse.
  StepWorkers(const std::vector<Handles>& workers, std::size_t results);
  StepWorkers(const StepWorkers&) = delete;
  StepWorkers& operator=(const StepWorkers&) = delete;
  ~StepWorkers() { close(); }

  /// Gives each Callback the function that runs the workers' segment of the same number, counted in
  /// the order in which the Callbacks are written.
  void attach(std::vector<Transform>& transforms);

  /// Kills the workers and waits for them. Calls that are under way then fail.
  void close();

 private:
  struct Worker {
    explicit Worker(const Handles& handles);
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;
    ~Worker();

    /// Makes the memory at least this large.
    void reserve(std::size_t bytes);
    /// Returns how the process has ended, or nothing while it runs.
    [[nodiscard]] std::optional<std::string> ending() const;
    /// Sends a header's place, and replaces it by the reply's. Returns false if the worker is gone.
    bool exchange(std::array<std::uint64_t, 2>& place) const;

    pid_t process;
    int socket, file;
    std::span<std::byte> memory;
    std::atomic<bool> is_busy = false;
  };

  void attach(std::vector<Transform>& transforms, std::size_t& segment);
  Worker& take_worker();
  Sample call(std::size_t segment, const Sample& sample, std::int64_t index, std::uint64_t seed);
  Sample read_arrays(const Worker& worker, const Json& arrays) const;
  [[noreturn]] void report_death(const Worker& worker, std::int64_t index);

  pid_t owner_;
  std::deque<Worker> workers_;
  std::shared_ptr<BufferPool> buffers_ = std::make_shared<BufferPool>();
  std::atomic<bool> closed_ = false;
  /// The first death, which every later call reports. The fork-safe mutex guards it.
  std::string death_;
};

/// The Python class. Any thread may be the last to let go of the workers, without the GIL.
struct StepWorkersHandle {
  std::shared_ptr<StepWorkers> workers;
};

/// Reads a JSON list of transforms.
std::vector<Transform> read_transforms(std::string_view json);

}  // namespace dlcache::python
