// The process's one pool of threads, and the queues through which it is given work. Its workers
// compute, and grow to the largest count asked for. Its readers wait for the storage, and are
// started as reads need them. Idle threads sleep.
#pragma once

#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <thread>

namespace dlcache {

/// Enough to keep an NVMe drive or a network filesystem busy.
inline constexpr int kMaxReaders = 32;

/// Work in stages: `prepare` runs once and returns a number of tasks. Then any reads run in
/// parallel on the readers, and then the tasks on the workers. A job owns all that it uses, since
/// it may outlive whoever queued it.
class Job {
 public:
  Job() = default;
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  virtual ~Job() = default;

  /// Once the job is done: throws what `prepare` threw, or else the lowest failed read or task.
  void rethrow() const;

 protected:
  virtual std::size_t prepare() = 0;
  /// Asked once, after `prepare`.
  [[nodiscard]] virtual std::size_t reads() const { return 0; }
  virtual void read(std::size_t /*number*/) {}
  virtual void run(std::size_t /*task*/) {}

 private:
  friend class Pool;

  // All guarded by the pool's mutex.
  std::size_t tasks_ = 0;
  /// The reads or tasks of the present stage, and the next of them to hand out.
  std::size_t steps_ = 1;
  std::size_t next_step_ = 0;
  int running_ = 0;
  bool cancelled_ = false;
  bool done_ = false;
  std::exception_ptr error_;
  std::size_t failed_step_ = 0;
};

/// One client's jobs, started in the order of their arrival. One thread uses a queue at a time.
class JobQueue {
 public:
  /// At most this many threads serve the queue at once. With no workers, `wait` does their part.
  explicit JobQueue(int workers, int readers = kMaxReaders);
  JobQueue(const JobQueue&) = delete;
  JobQueue& operator=(const JobQueue&) = delete;

  /// Drops the work that has not started, and does not wait for the rest.
  ~JobQueue();

  /// True in a forked child, where the queue's jobs will never finish and only its destructor may
  /// run.
  [[nodiscard]] bool orphaned() const;

  void push(std::shared_ptr<Job> job);

  /// Starts no more of the job.
  void cancel(Job& job);

  /// True once the job is done. Meanwhile this queue comes before those that nobody waits on.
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
