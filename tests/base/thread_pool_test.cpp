#include "base/thread_pool.hpp"

#include <gtest/gtest.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <latch>
#include <string>
#include <thread>
#include <vector>

#include "support/throws.hpp"

namespace dlcache::test {
namespace {

constexpr auto kForever = std::chrono::milliseconds::max();

class Script final : public Job {
 public:
  Script(std::function<std::size_t()> prepare, std::function<void(std::size_t)> run)
      : prepare_(std::move(prepare)), run_(std::move(run)) {}

 private:
  std::size_t prepare() override { return prepare_(); }
  void run(std::size_t task) override { run_(task); }

  std::function<std::size_t()> prepare_;
  std::function<void(std::size_t)> run_;
};

std::shared_ptr<Job> push(JobQueue& queue, std::size_t tasks,
                          std::function<void(std::size_t)> run) {
  auto job = std::make_shared<Script>([tasks] { return tasks; }, std::move(run));
  queue.push(job);
  return job;
}

/// Holds the task that enters it until it is opened.
struct Gate {
  std::atomic<int> entered = 0;
  std::atomic<bool> opened = false;

  void enter() {
    ++entered;
    while (!opened) {
      std::this_thread::yield();
    }
  }

  void await_entry() const {
    while (entered == 0) {
      std::this_thread::yield();
    }
  }
};

/// Its reads end only once all have begun, and its task notes how many had ended.
class Reading final : public Job {
 public:
  static constexpr int kReads = 8;
  std::atomic<int> ended = 0;
  int ended_before_task = -1;

 private:
  std::size_t prepare() override { return 1; }
  [[nodiscard]] std::size_t reads() const override { return kReads; }
  void read(std::size_t /*number*/) override {
    begun_.arrive_and_wait();
    ++ended;
  }
  void run(std::size_t /*task*/) override { ended_before_task = ended; }

  std::latch begun_{kReads};
};

TEST(JobQueue, RunsReadsAtOnceOffTheWorkersAndBeforeTheTasks) {
  for (const int workers : {0, 1, 3}) {
    JobQueue queue(workers);
    const auto job = std::make_shared<Reading>();
    queue.push(job);
    ASSERT_TRUE(queue.wait(*job, std::chrono::seconds(30)));
    EXPECT_EQ(job->ended_before_task, Reading::kReads);
  }
}

TEST(JobQueue, PreparesAJobAgainOnlyAfterAllTasksOfTheRoundBefore) {
  class Rounds final : public Job {
   public:
    std::atomic<std::size_t> tasks_run = 0;
    std::vector<std::size_t> run_before;

   private:
    std::size_t prepare() override {
      run_before.push_back(tasks_run);
      return 100;
    }
    void run(std::size_t /*task*/) override { ++tasks_run; }
    [[nodiscard]] bool has_another_round() const override { return run_before.size() < 3; }
  };
  for (const int workers : {0, 4}) {
    JobQueue queue(workers);
    const auto job = std::make_shared<Rounds>();
    queue.push(job);
    ASSERT_TRUE(queue.wait(*job, kForever));
    EXPECT_EQ(job->run_before, (std::vector<std::size_t>{0, 100, 200}));
    EXPECT_EQ(job->tasks_run, 300);
  }
}

TEST(JobQueue, RunsEveryTaskOnceWithAnyNumberOfWorkers) {
  for (const int workers : {0, 1, 2, 7}) {
    JobQueue queue(workers);
    std::vector<std::vector<int>> runs(100);
    std::vector<std::shared_ptr<Job>> jobs;
    for (std::vector<int>& tasks : runs) {
      tasks.resize(jobs.size() % 9);
      jobs.push_back(push(queue, tasks.size(), [&tasks](std::size_t task) { ++tasks[task]; }));
    }
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      ASSERT_TRUE(queue.wait(*jobs[i], kForever));
      EXPECT_EQ(runs[i], std::vector(i % 9, 1));
    }
  }
}

TEST(JobQueue, RunsTasksAsBatchWorkAndLeavesTheCallersPolicyAlone) {
  const int own = ::sched_getscheduler(0);
  std::atomic<int> policy = -1;
  JobQueue queue(1);
  queue.wait(*push(queue, 1, [&](std::size_t /*task*/) { policy = ::sched_getscheduler(0); }),
             kForever);
  EXPECT_EQ(policy, own == SCHED_OTHER ? SCHED_BATCH : own);
  EXPECT_EQ(::sched_getscheduler(0), own);
}

TEST(JobQueue, StartsTasksInTheOrderOfArrival) {
  for (const int workers : {0, 1}) {
    JobQueue queue(workers);
    std::string order;
    std::shared_ptr<Job> last;
    for (const char job : {'a', 'b', 'c'}) {
      last =
          push(queue, 2, [&order, job](std::size_t task) { order += job + std::to_string(task); });
    }
    ASSERT_TRUE(queue.wait(*last, kForever));
    EXPECT_EQ(order, "a0a1b0b1c0c1");
  }
}

TEST(JobQueue, WithoutWorkersRunsOnTheThreadThatWaits) {
  const JobQueue busy(2);
  JobQueue queue(0);
  std::thread::id runner;
  const auto job = push(queue, 1, [&](std::size_t) { runner = std::this_thread::get_id(); });
  EXPECT_EQ(runner, std::thread::id());
  while (!queue.wait(*job, std::chrono::milliseconds(0))) {
  }
  EXPECT_EQ(runner, std::this_thread::get_id());
}

TEST(JobQueue, UsesAllOfItsWorkersAndNoMore) {
  const JobQueue larger(7);
  JobQueue queue(3);
  std::latch together(3);
  std::atomic<int> running = 0;
  std::vector<int> company(60);
  const auto job = push(queue, company.size(), [&](std::size_t task) {
    company[task] = ++running;
    if (task < 3) {
      together.arrive_and_wait();
    }
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    --running;
  });
  ASSERT_TRUE(queue.wait(*job, kForever));
  EXPECT_EQ(std::ranges::max(company), 3);
}

TEST(JobQueue, ReportsTheLowestFailedTaskEvenIfItFailsLast) {
  JobQueue queue(2);
  std::latch later_failed(1);
  const auto job = push(queue, 4, [&](std::size_t task) {
    if (task == 1) {
      later_failed.wait();
    } else if (task == 3) {
      later_failed.count_down();
    }
    if (task > 0) {
      throw std::runtime_error("task " + std::to_string(task));
    }
  });
  ASSERT_TRUE(queue.wait(*job, kForever));
  EXPECT_TRUE(throws<std::runtime_error>("task 1", [&] { job->rethrow(); }));
}

TEST(JobQueue, GoesOnAfterAJobFailsToPrepare) {
  JobQueue queue(2);
  const auto bad = std::make_shared<Script>(
      []() -> std::size_t { throw std::invalid_argument("no plan"); }, nullptr);
  queue.push(bad);
  const auto good = push(queue, 3, [](std::size_t) {});
  ASSERT_TRUE(queue.wait(*bad, kForever) && queue.wait(*good, kForever));
  EXPECT_TRUE(throws<std::invalid_argument>("no plan", [&] { bad->rethrow(); }));
  EXPECT_NO_THROW(good->rethrow());
}

TEST(JobQueue, StopsWaitingAtTheTimeout) {
  JobQueue queue(1);
  Gate gate;
  const auto job = push(queue, 1, [&](std::size_t) { gate.enter(); });
  EXPECT_FALSE(queue.wait(*job, std::chrono::milliseconds(1)));
  EXPECT_FALSE(queue.wait(*job, std::chrono::milliseconds::min()));
  gate.opened = true;
  EXPECT_TRUE(queue.wait(*job, kForever));
}

TEST(JobQueue, StartsNoMoreOfACancelledJob) {
  JobQueue queue(1);
  Gate gate;
  const auto started = push(queue, 5, [&](std::size_t) { gate.enter(); });
  gate.await_entry();
  const auto fresh = push(queue, 5, [&](std::size_t) { gate.enter(); });
  const auto kept = push(queue, 1, [](std::size_t) {});
  queue.cancel(*started);
  queue.cancel(*fresh);
  gate.opened = true;
  ASSERT_TRUE(queue.wait(*kept, kForever));
  EXPECT_EQ(gate.entered, 1);
}

TEST(JobQueue, HoldsNothingAfterDrainingAndCanBeUsedAgain) {
  JobQueue queue(2);
  std::atomic<int> running = 0;
  std::atomic<bool> started = false;
  const std::weak_ptr<Job> dropped = push(queue, 1U << 30U, [&](std::size_t) {
    ++running;
    started = true;
    std::this_thread::yield();
    --running;
  });
  while (!started) {
    std::this_thread::yield();
  }
  queue.drain();
  EXPECT_EQ(running, 0);
  EXPECT_TRUE(dropped.expired());
  EXPECT_TRUE(queue.wait(*push(queue, 3, [](std::size_t) {}), kForever));
}

TEST(JobQueue, LetsARunningTaskOutliveIt) {
  Gate gate;
  std::promise<int> freed;
  auto entries = freed.get_future();
  {
    JobQueue queue(1);
    const std::shared_ptr<void> witness(nullptr, [&gate, freed = std::move(freed)](void*) mutable {
      freed.set_value(gate.entered);
    });
    push(queue, 5, [&gate, witness](std::size_t) { gate.enter(); });
    gate.await_entry();
  }
  gate.opened = true;
  EXPECT_EQ(entries.get(), 1);
}

TEST(JobQueue, SharesThePoolWithQueuesOnOtherThreads) {
  std::atomic<int> runs = 0;
  {
    std::vector<std::jthread> clients;
    for (const int workers : {0, 1, 2, 5}) {
      clients.emplace_back([&runs, workers] {
        for (int round = 0; round < 200; ++round) {
          JobQueue queue(workers);
          const auto job = push(queue, 5, [&runs](std::size_t) { ++runs; });
          push(queue, 5, [](std::size_t) {});
          queue.wait(*job, kForever);
        }
      });
    }
  }
  EXPECT_EQ(runs, 4 * 200 * 5);
}

}  // namespace
}  // namespace dlcache::test
