#include "base/thread_pool.hpp"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <latch>
#include <mutex>
#include <utility>
#include <vector>

#include "base/errors.hpp"
#include "base/fork.hpp"
#include "base/per_thread.hpp"
#include "base/stopwatch.hpp"

namespace dlcache {

namespace {

using Lock = std::unique_lock<std::mutex>;

enum Stage : std::uint8_t { kPreparing, kReading, kRunning };
enum Role : std::uint8_t { kWorker, kReader };

/// Room for a new thread's first allocations, even if other threads take some of it.
constexpr std::size_t kStartingRoom = std::size_t{4} << 20U;

/// A thread's thread-local data is allocated at its first use, and the C library aborts the process
/// if that fails. The C++ library's is first used by a throw, which may be that of std::bad_alloc.
void allocate_thread_data() {
  [[maybe_unused]] const volatile int in_flight = std::uncaught_exceptions();
  thread_objects();
}

/// A worker that is woken does not take the core of the thread that woke it, which nearly halves
/// the pool's own cost. A reader does, to keep the storage busy. A policy that the user chose
/// stays.
void choose_scheduling(Role role) {
  if (::sched_getscheduler(::getpid()) == SCHED_OTHER) {
    const sched_param parameters = {};
    ::sched_setscheduler(0, role == kWorker ? SCHED_BATCH : SCHED_OTHER, &parameters);
  }
}

}  // namespace

struct JobQueue::Lane {
  /// For each role: the threads that may serve the lane, and those that do.
  std::array<int, 2> most = {}, busy = {};
  const Job* awaited = nullptr;
  /// For each stage: the jobs with steps left to hand out, in their order of arrival.
  std::array<std::deque<std::pair<std::uint64_t, std::shared_ptr<Job>>>, 3> jobs;
  std::uint64_t arrivals = 0;
  std::condition_variable progress;

  /// Preparing comes before running, since it starts a job's reads.
  [[nodiscard]] Stage stage_for(Role role) const {
    if (role == kReader) {
      return kReading;
    }
    return jobs[kPreparing].empty() ? kRunning : kPreparing;
  }

  [[nodiscard]] bool has_work(Role role) const { return !jobs[stage_for(role)].empty(); }
  [[nodiscard]] bool wants(Role role) const { return has_work(role) && busy[role] < most[role]; }
  [[nodiscard]] bool idle() const { return busy[kWorker] + busy[kReader] == 0; }
};

/// Never destroyed, because its threads may still be working while the process exits.
class Pool {
 public:
  using Lane = JobQueue::Lane;

  static Pool& current() {
    static constinit Pool* pool = nullptr;
    const std::scoped_lock lock(fork_safe_mutex());
    if (pool == nullptr || pool->orphaned()) {
      pool = new Pool;
    }
    return *pool;
  }

  [[nodiscard]] bool orphaned() const { return generation_ != fork_generation(); }

  void attach(const std::shared_ptr<Lane>& lane) {
    const Lock lock(mutex_);
    for (; threads_[kWorker] < lane->most[kWorker]; ++threads_[kWorker]) {
      start_thread("dlcache-worker", [this] { serve(kWorker); }).detach();
    }
    lanes_.push_back(lane);
  }

  void detach(const std::shared_ptr<Lane>& lane) {
    const Lock lock(mutex_);
    std::erase(lanes_, lane);
  }

  void push(Lane& lane, std::shared_ptr<Job> job) {
    Lock lock(mutex_);
    lane.jobs[kPreparing].emplace_back(lane.arrivals++, std::move(job));
    const bool wanted = lane.wants(kWorker);
    lock.unlock();
    if (wanted) {
      work_[kWorker].notify_one();
    }
  }

  /// The caller holds the job, so it is not freed under the lock.
  void cancel(Lane& lane, Job& job) {
    const Lock lock(mutex_);
    job.cancelled_ = true;
    for (auto& list : lane.jobs) {
      std::erase_if(list, [&](const auto& entry) { return entry.second.get() == &job; });
    }
  }

  bool wait(Lane& lane, Job& job, Clock::time_point deadline) {
    Lock lock(mutex_);
    const auto can_work = [&] { return lane.most[kWorker] == 0 && lane.has_work(kWorker); };
    lane.awaited = &job;
    while (lane.progress.wait_until(lock, deadline, [&] { return job.done_ || can_work(); }) &&
           !job.done_) {
      step(lock, lane, kWorker);
      if (Clock::now() >= deadline) {
        break;
      }
    }
    lane.awaited = nullptr;
    return job.done_;
  }

  void drain(Lane& lane) {
    Lock lock(mutex_);
    const auto most = std::exchange(lane.most, {});
    lane.progress.wait(lock, [&] { return lane.idle(); });
    lane.most = most;
    const auto dropped = std::exchange(lane.jobs, {});
    lock.unlock();
  }

 private:
  /// A lane that wants such a thread: an awaited one if possible, or else each in turn.
  std::shared_ptr<Lane> pick(Role role) {
    const std::shared_ptr<Lane>* best = nullptr;
    const std::size_t turn = ++turns_[role];
    for (std::size_t i = 0; i < lanes_.size(); ++i) {
      if (const auto& lane = lanes_[(turn + i) % lanes_.size()]; lane->wants(role)) {
        if (lane->awaited != nullptr) {
          return lane;
        }
        best = best != nullptr ? best : &lane;
      }
    }
    return best != nullptr ? *best : nullptr;
  }

  [[noreturn]] void serve(Role role) {
    choose_scheduling(role);
    Lock lock(mutex_);
    while (true) {
      if (const std::shared_ptr<Lane> lane = pick(role)) {
        step(lock, *lane, role);
      } else {
        work_[role].wait(lock);
      }
    }
  }

  /// Starts a reader if all are busy. Throws only if there is none, and none can be started.
  void provide_reader() {
    if (busy_readers_ < threads_[kReader] || threads_[kReader] == kMaxReaders) {
      return;
    }
    try {
      start_thread("dlcache-reader", [this] { serve(kReader); }).detach();
      ++threads_[kReader];
    } catch (const std::exception&) {
      if (threads_[kReader] == 0) {
        throw;
      }
    }
  }

  /// Prepares a job, or does one of its reads or tasks.
  void step(Lock& lock, Lane& lane, Role role) {
    const Stage stage = lane.stage_for(role);
    auto [arrival, job] = lane.jobs[stage].front();
    const std::size_t number = job->next_step_++;
    if (job->next_step_ == job->steps_) {
      lane.jobs[stage].pop_front();
    }
    ++job->running_;
    ++lane.busy[role];
    busy_readers_ += role;
    // Each thread wakes the next while work is left, so that no push has to wake them all.
    const bool more =
        std::ranges::any_of(lanes_, [&](const auto& other) { return other->wants(role); });
    if (more && role == kReader) {
      provide_reader();
    }
    lock.unlock();
    if (more) {
      work_[role].notify_one();
    }

    std::size_t reads = 0;
    try {
      if (stage == kPreparing) {
        job->tasks_ = job->prepare();
        reads = job->reads();
      } else {
        stage == kReading ? job->read(number) : job->run(number);
      }
      lock.lock();
      if (reads > 0) {
        provide_reader();
      }
    } catch (...) {
      if (!lock.owns_lock()) {
        lock.lock();
      }
      record_failure(*job, number);
    }

    if (--job->running_ == 0 && job->next_step_ == job->steps_) {
      advance(lane, arrival, job, stage, reads);
    }
    // Without workers, the one who waits may have something to do now.
    const bool awaited = lane.awaited != nullptr &&
                         (lane.most[kWorker] == 0 || (lane.awaited == job.get() && job->done_));
    if (job.use_count() == 1) {
      lock.unlock();  // Freeing an abandoned job's buffers takes a while.
      job.reset();
      lock.lock();
    }
    busy_readers_ -= role;
    --lane.busy[role];
    if (awaited || (lane.idle() && lane.awaited == nullptr)) {
      lane.progress.notify_one();
    }
  }

  /// Called while an exception is being handled.
  static void record_failure(Job& job, std::size_t step) {
    if (!job.error_ || step < job.failed_step_) {
      job.error_ = std::current_exception();
      job.failed_step_ = step;
    }
  }

  /// Takes a job on from a stage that it has finished.
  void advance(Lane& lane, std::uint64_t arrival, const std::shared_ptr<Job>& job, Stage finished,
               std::size_t reads) {
    const Stage after_preparing = reads > 0 ? kReading : kRunning;
    const Stage next = finished == kRunning ? kPreparing : after_preparing;
    job->next_step_ = 0;
    job->steps_ = std::array<std::size_t, 3>{1, reads, job->tasks_}[next];
    job->done_ = (finished == kRunning && !job->has_another_round()) || job->steps_ == 0 ||
                 job->error_ || job->cancelled_;
    if (job->done_) {
      return;
    }
    auto& list = lane.jobs[next];
    try {
      list.emplace(std::ranges::find_if(list, [&](const auto& e) { return e.first > arrival; }),
                   arrival, job);
    } catch (const std::bad_alloc&) {
      record_failure(*job, 0);
      job->done_ = true;
      return;
    }
    // Within one role, the thread that is here goes on with the job.
    if (reads > 0 || finished == kReading) {
      work_[reads > 0 ? kReader : kWorker].notify_one();
    }
  }

  const std::uint64_t generation_ = fork_generation();
  std::mutex mutex_;
  std::array<std::condition_variable, 2> work_;
  std::vector<std::shared_ptr<Lane>> lanes_;
  std::array<std::size_t, 2> turns_ = {};
  std::array<int, 2> threads_ = {};
  int busy_readers_ = 0;
};

void Job::rethrow() const {
  if (error_) {
    std::rethrow_exception(error_);
  }
}

JobQueue::JobQueue(int workers, int readers)
    : pool_(&Pool::current()), lane_(std::make_shared<Lane>()) {
  allocate_thread_data();
  lane_->most = {workers, readers};
  pool_->attach(lane_);
}

JobQueue::~JobQueue() {
  // An orphaned pool's mutex may be locked for good. It keeps the lane, which is left alone too.
  if (!orphaned()) {
    pool_->detach(lane_);
  }
}

bool JobQueue::orphaned() const { return pool_->orphaned(); }

void JobQueue::push(std::shared_ptr<Job> job) { pool_->push(*lane_, std::move(job)); }

void JobQueue::cancel(Job& job) { pool_->cancel(*lane_, job); }

bool JobQueue::wait(Job& job, std::chrono::milliseconds timeout) {
  const auto bounded =
      std::clamp<std::chrono::milliseconds>(timeout, {}, std::chrono::hours(24 * 365));
  return pool_->wait(*lane_, job, Clock::now() + bounded);
}

void JobQueue::drain() { pool_->drain(*lane_); }

std::thread start_thread(const char* name, std::function<void()> body) {
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF}) {
    sigdelset(&blocked, fault);
  }
  ::pthread_sigmask(SIG_SETMASK, &blocked, &before);
  // Under a limit on the address space, the thread's stack must not take the last of it.
  void* room = ::mmap(nullptr, kStartingRoom, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::thread thread;
  std::error_code failure = std::make_error_code(std::errc::not_enough_memory);
  try {
    if (room != MAP_FAILED) {
      const auto allocated = std::make_shared<std::latch>(1);
      thread = std::thread([name, room, allocated, body = std::move(body)] {
        ::munmap(room, kStartingRoom);
        allocate_thread_data();
        allocated->count_down();
        ::pthread_setname_np(::pthread_self(), name);
        body();
      });
      // Otherwise the next thread's stack could take the room that this one has just freed.
      allocated->wait();
    }
  } catch (const std::system_error& error) {
    failure = error.code();
  } catch (const std::bad_alloc&) {
    failure = std::make_error_code(std::errc::not_enough_memory);
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (!thread.joinable()) {
    if (room != MAP_FAILED) {
      ::munmap(room, kStartingRoom);
    }
    fail("cannot start a thread: {}. Use fewer workers, or raise `ulimit -u` or `ulimit -v`",
         failure.message());
  }
  return thread;
}

}  // namespace dlcache
