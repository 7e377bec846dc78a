// The process has one thread pool, which takes its work from JobQueues. Worker threads compute, and
// their number grows to the largest that a queue asks for. Reader threads wait for storage, and are
// started as reads need them. Idle threads sleep.
#pragma once

#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <thread>

namespace dlcache {

/// This many readers are enough to keep an NVMe drive or a network filesystem busy.
inline constexpr int kMaxReaders = 32;

/// A Job runs in three stages. `prepare` runs once and returns the number of tasks. Then any reads
/// run in parallel on the readers, and then the tasks on the workers. A job must own all that it
/// uses, since it may outlive whoever queued it.
class Job {
 public:
  Job() = default;
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  virtual ~Job() = default;

  /// Rethrows the error of `prepare`, or of the lowest failed read or task. The job must be done.
  void rethrow() const;

 protected:
  virtual std::size_t prepare() = 0;
  /// Returns the number of reads. It is called once, after `prepare`.
  [[nodiscard]] virtual std::size_t reads() const { return 0; }
  virtual void read(std::size_t /*number*/) {}
  virtual void run(std::size_t /*task*/) {}
  /// It is asked after the last task. If it returns true, all three stages run once more.
  [[nodiscard]] virtual bool has_another_round() const { return false; }

 private:
  friend class Pool;

  // The pool's mutex guards all of these.
  std::size_t tasks_ = 0;
  /// These are the number of reads or tasks in the current stage, and the next one to hand out.
  std::size_t steps_ = 1;
  std::size_t next_step_ = 0;
  int running_ = 0;
  bool cancelled_ = false;
  bool done_ = false;
  std::exception_ptr error_;
  std::size_t failed_step_ = 0;
};

/// Starts one client's jobs in their order of arrival. Only one thread may use a queue at a time.
class JobQueue {
 public:
  /// At most this many threads serve the queue at once. With no workers, `wait` does their work.
  explicit JobQueue(int workers, int readers = kMaxReaders);
  JobQueue(const JobQueue&) = delete;
  JobQueue& operator=(const JobQueue&) = delete;

  /// Drops the work that has not started, and does not wait for the rest.
  ~JobQueue();

  /// Returns true in a forked child, where the jobs never finish and only the destructor may run.
  [[nodiscard]] bool orphaned() const;

  void push(std::shared_ptr<Job> job);

  /// Drops the job's reads and tasks that have not started.
  void cancel(Job& job);

  /// Waits for the job, and returns true if it is done. Meanwhile this queue has priority over
  /// those that nobody waits on.
  bool wait(Job& job, std::chrono::milliseconds timeout);

  /// Drops the work that has not started, and waits for the rest.
  void drain();

 private:
  friend class Pool;
  struct Lane;

  class Pool* pool_;
  std::shared_ptr<Lane> lane_;
};

/// Runs `body` on a thread that receives no signals.
[[nodiscard]] std::thread start_thread(const char* name, std::function<void()> body);

}  // namespace dlcache
