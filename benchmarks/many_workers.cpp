// many_workers CONFIG NEXT_SECONDS
// What would hold a loader back if each of its workers had a core. It times real batches on one
// thread, and replays them on the real pool with tasks that only sleep. Prints JSON.
#include <sys/prctl.h>

#include <atomic>
#include <ctime>
#include <deque>
#include <iostream>
#include <thread>

#include "base/random.hpp"
#include "loader/engine.hpp"
#include "loader/options.hpp"

namespace dlcache {
namespace {

constexpr std::int64_t kTimedBatches = 40;
/// Every sleep is this much longer than its work, so that two cores can do all the waking.
constexpr double kSlowdown = 4;

/// In seconds.
struct Trace {
  double planning = 0;
  double drawing = 0;
  std::size_t tasks = 0;
};

std::vector<Trace> time_batches(const Engine& engine) {
  const std::shared_ptr<const ResolvedConfig> resolved(std::shared_ptr<void>(), &engine.resolved());
  LoaderResources maker(*resolved);
  maker.fit(*resolved, resolved->options.prefetch_factor.value_or(0));
  std::vector<Trace> traces;
  for (std::int64_t i = -kTimedBatches; i < kTimedBatches; ++i) {
    const auto job =
        maker.make(resolved, {0, resolved->order->positions(std::abs(i) % engine.size())});
    job->result();
    const WorkerTime& time_spent = job->cost().time_spent;
    const double planning = time_spent.activities.front().second;
    if (i >= 0) {
      traces.push_back({planning, time_spent.occupied - planning, job->cost().tasks});
    }
  }
  return traces;
}

/// Returns how long it took.
double sleep_for(double time) {
  const auto start = Clock::now();
  std::this_thread::sleep_for(std::chrono::duration<double>(time * kSlowdown));
  return seconds(Clock::now() - start);
}

class Replay final : public Job {
 public:
  Replay(Trace trace, std::uint64_t seed, std::atomic<double>& busy)
      : trace_(trace), seed_(seed), busy_(&busy) {}

 private:
  std::size_t prepare() override {
    work(trace_.planning);
    return trace_.tasks;
  }

  /// Tasks differ by up to half of their mean.
  void run(std::size_t task) override {
    const double share = Random{(seed_ << 20U) + task}.uniform(0.5, 1.5);
    work(share * trace_.drawing / static_cast<double>(trace_.tasks));
  }

  void work(double time) {
    if (time > 0) {
      *busy_ += sleep_for(time);
    }
  }

  Trace trace_;
  std::uint64_t seed_;
  std::atomic<double>* busy_;
};

struct Load {
  double busy_workers = 0;
  double cpu_per_batch = 0;
};

Load replay(const std::vector<Trace>& traces, const LoaderOptions& options, double next) {
  JobQueue queue(options.num_workers.value_or(1));
  std::atomic<double> busy = 0;
  std::deque<std::shared_ptr<Replay>> jobs;
  std::uint64_t count = 0;
  const auto start = Clock::now();
  const std::clock_t cpu = std::clock();
  while (seconds(Clock::now() - start) < 2) {
    for (; std::ssize(jobs) < options.prefetch_factor; ++count) {
      queue.push(
          jobs.emplace_back(std::make_shared<Replay>(traces[count % traces.size()], count, busy)));
    }
    queue.wait(*jobs.front(), std::chrono::hours(1));
    jobs.pop_front();
    sleep_for(next);
  }
  const Load load = {
      busy / seconds(Clock::now() - start),
      static_cast<double>(std::clock() - cpu) / CLOCKS_PER_SEC / static_cast<double>(count)};
  queue.drain();
  return load;
}

Json measure(const Json& config, double next) {
  const Dataset dataset = read_dataset(config);
  LoaderOptions options = read_options(config);
  options.persistent_workers = false;  // So that nothing is prefetched.
  const Engine engine(dataset, options);
  const LoaderOptions& options_used = engine.resolved().options;
  std::vector<Trace> traces = time_batches(engine);
  const double busy = replay(traces, options_used, next).busy_workers;
  double planning = 0;
  double work = 0;
  for (Trace& trace : traces) {
    planning += std::exchange(trace.planning, 0) / kTimedBatches;
    work += std::exchange(trace.drawing, 0) / kTimedBatches;
  }
  // With nothing to do, the workers spend all their time on the pool's lock and on being woken.
  const double pool = replay(traces, options_used, 0).cpu_per_batch;
  work += planning;
  return {{"work_us", 1e6 * work},
          {"planning_us", 1e6 * planning},
          {"next_us", 1e6 * next},
          {"next_percent", 100 * next / work},
          {"pool_us", 1e6 * pool},
          {"pool_percent", 100 * pool / work},
          {"prefetched", options_used.prefetch_factor.value_or(0)},
          {"busy_workers", busy}};
}

}  // namespace
}  // namespace dlcache

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv, argv + argc);
  ::prctl(PR_SET_TIMERSLACK, 1);
  std::cout << dlcache::measure(dlcache::Json::parse(arguments.at(1)), std::stod(arguments.at(2)));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
