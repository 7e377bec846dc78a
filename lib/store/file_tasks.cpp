#include "store/file_tasks.hpp"

#include <atomic>

#include "base/thread_pool.hpp"

namespace dlcache {
namespace {

/// Not an Error, which a task may take for damage.
struct Stopped : std::exception {};

class FileTasks final : public Job {
 public:
  FileTasks(std::size_t count, std::function<void(std::size_t, const StopPoint&)> task)
      : count_(count), task_(std::move(task)) {}

  void stop() { stopped_ = true; }

 private:
  std::size_t prepare() override { return count_; }

  void run(std::size_t number) override {
    const auto stop_point = [this] {
      if (stopped_) {
        throw Stopped();
      }
    };
    try {
      stop_point();
      task_(number, stop_point);
    } catch (const Stopped&) {
      return;  // What stopped the work is the error to report.
    } catch (...) {
      stop();
      throw;
    }
  }

  std::size_t count_;
  std::function<void(std::size_t, const StopPoint&)> task_;
  std::atomic<bool> stopped_ = false;
};

}  // namespace

void run_file_tasks(std::size_t count, int jobs,
                    const std::function<void(std::size_t, const StopPoint&)>& task,
                    const std::function<void()>& heartbeat) {
  const auto tasks = std::make_shared<FileTasks>(count, task);
  JobQueue queue(jobs);
  queue.push(tasks);
  try {
    while (!queue.wait(*tasks, std::chrono::milliseconds(100))) {
      heartbeat();
    }
  } catch (...) {
    tasks->stop();
    queue.drain();
    throw;
  }
  tasks->rethrow();
  heartbeat();
}

}  // namespace dlcache
