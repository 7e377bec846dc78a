#include "support/simulation.hpp"

#include <algorithm>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "base/errors.hpp"
#include "base/random.hpp"
#include "device/self_check.hpp"

namespace dlcache::test {
namespace {

constexpr std::byte kPoison{0xa5};

struct Queue;

/// The end of the first `count` pieces of a queue's work.
struct Mark {
  Queue* queue = nullptr;
  std::size_t count = 0;
  int polls = 0;
};

struct Work {
  Mark after;
  std::function<void()> run;
};

struct Queue {
  bool uploads = false;
  std::size_t done = 0;
  std::deque<Work> pending;
};

bool passed(const Mark& mark) { return mark.queue == nullptr || mark.queue->done >= mark.count; }

/// Runs what the mark depends on, and no more.
void force(const Mark& mark) {
  while (!passed(mark)) {
    force(mark.queue->pending.front().after);
    mark.queue->pending.front().run();
    mark.queue->pending.pop_front();
    ++mark.queue->done;
  }
}

/// Freed blocks stay, so that work which comes too late is counted and does not crash.
struct Block {
  std::vector<Quad> storage;
  int gpu = 0;
  bool pinned = false;
  bool freed = false;

  std::span<std::byte> bytes() { return std::as_writable_bytes(std::span(storage)); }
};

struct World {
  Conditions conditions;
  Tally tally;
  Random random{0};
  std::map<std::pair<int, Gpu::Stream>, Queue> queues;
  std::list<Block> blocks;

  [[nodiscard]] Pace pace(const Queue& queue) const {
    return queue.uploads ? conditions.uploads : conditions.callers;
  }

  void let_time_pass() {
    for (bool moved = true; std::exchange(moved, false);) {
      for (auto& [name, queue] : queues) {
        const bool willing =
            pace(queue) == Pace::eager || (pace(queue) == Pace::random && random.below(8) == 0);
        if (willing && !queue.pending.empty() && passed(queue.pending.front().after)) {
          force({&queue, queue.done + 1});
          moved = true;
        }
      }
    }
  }

  void touch(int gpu, bool pinned, const void* address, std::size_t size) {
    const auto* start = static_cast<const std::byte*>(address);
    const bool sound = std::ranges::any_of(blocks, [&](Block& block) {
      return block.gpu == gpu && block.pinned == pinned && !block.freed &&
             start >= block.bytes().data() && start + size <= std::to_address(block.bytes().end());
    });
    tally.faults += sound ? 0 : 1;
  }
};

// Never destroyed, like a driver.
std::mutex& mutex = *new std::mutex;
World& world = *new World;

/// Runs each thread of the launch that CUDA would get, last first.
template <typename Job>
void run_threads(const Job& job, void (*share)(const Job&, ThreadPlace)) {
  const LaunchShape shape(job);
  const std::size_t columns = std::size_t{shape.blocks} * LaunchShape::kThreads;
  for (std::size_t thread = columns * shape.rows; thread-- > 0;) {
    share(job, {thread % columns, columns, thread / columns, shape.rows});
  }
}

class SimulatedGpu final : public Gpu {
 public:
  explicit SimulatedGpu(int index) : index_(index) {}

  std::shared_ptr<std::byte> allocate_pinned(std::size_t bytes) override {
    return allocate(bytes, true);
  }
  std::shared_ptr<std::byte> allocate_device(std::size_t bytes) override {
    return allocate(bytes, false);
  }

  std::shared_ptr<void> make_stream() override {
    std::shared_ptr<void> stream = make_event();  // Any address of its own will do.
    const std::scoped_lock lock(mutex);
    world.queues[{index_, stream.get()}].uploads = true;
    return stream;
  }

  std::shared_ptr<void> make_event() override {
    const std::scoped_lock lock(mutex);
    ++world.tally.alive;
    return {new Mark, [](Mark* mark) {
              const std::scoped_lock held(mutex);
              --world.tally.alive;
              delete mark;
            }};
  }

  void upload(Stream stream, const std::byte* pinned, std::byte* device,
              std::size_t bytes) override {
    const std::scoped_lock lock(mutex);
    ++world.tally.uploads;
    world.tally.uploaded_bytes += bytes;
    push(stream, {{}, [=, gpu = index_] {
                    world.touch(gpu, true, pinned, bytes);
                    world.touch(gpu, false, device, bytes);
                    std::copy_n(pinned, bytes, device);
                    std::fill_n(const_cast<std::byte*>(pinned), bytes, kPoison);
                  }});
  }

  void download(Stream stream, const std::byte* device, std::byte* pinned,
                std::size_t bytes) override {
    const std::scoped_lock lock(mutex);
    push(stream, {{}, [=, gpu = index_] {
                    world.touch(gpu, false, device, bytes);
                    world.touch(gpu, true, pinned, bytes);
                    std::copy_n(device, bytes, pinned);
                  }});
  }

  void launch(Stream stream, const Conversion& job) override {
    if (index_ == kGpuWithoutKernels) {
      fail("cannot launch a kernel on cuda:{}: no kernel image is available", index_);
    }
    const std::scoped_lock lock(mutex);
    ++world.tally.launches;
    push(stream,
         {{}, [job, gpu = index_] {
            world.touch(gpu, false, job.factors, 2 * job.channels * sizeof(float));
            with_elements(job, [&]<typename From, typename To>(From, To) {
              const std::size_t values = job.images * job.pixels * job.channels;
              world.touch(gpu, false, job.from, values * sizeof(From));
              run_threads(job, convert_share<From, To>);
              if constexpr (std::is_same_v<From, std::int16_t> && std::is_same_v<To, BFloat16>) {
                if (gpu == kGpuWithWrongConversion && job.planar) {
                  static_cast<To*>(job.to)[values - 1].bits ^= 1U;
                }
              }
            });
          }});
  }

  void launch(Stream stream, const Copies& job) override {
    const std::scoped_lock lock(mutex);
    ++world.tally.launches;
    push(stream, {{}, [copies = job, gpu = index_]() mutable {
                    for (Copies::Piece& piece : std::span(copies.pieces, copies.count)) {
                      world.touch(gpu, false, piece.from, piece.bytes);
                      piece.bytes -= gpu == kGpuWithWrongCopy ? 1 : 0;
                    }
                    run_threads(copies, copy_share);
                  }});
  }

  void record(Stream stream, Event event) override {
    const std::scoped_lock lock(mutex);
    Queue& queue = world.queues[{index_, stream}];
    *static_cast<Mark*>(event) = {&queue, queue.done + queue.pending.size()};
  }

  void wait(Stream stream, Event event) override {
    using enum Omission;
    const std::scoped_lock lock(mutex);
    const Mark& mark = *static_cast<Mark*>(event);
    const bool skipped =
        world.queues[{index_, stream}].uploads
            ? omits(mark, none, upload_waits_for_caller)
            : omits(mark, caller_waits_for_upload, caller_waits_for_earlier_caller);
    push(stream, {skipped ? Mark() : mark, [] {}});
  }

  bool reached(Event event) override {
    const std::scoped_lock lock(mutex);
    Mark& mark = *static_cast<Mark*>(event);
    if (omits(mark, Omission::host_checks_upload, Omission::none)) {
      return true;
    }
    world.let_time_pass();
    if (++mark.polls > 8 && world.conditions.callers != Pace::stalled) {
      force(mark);
    }
    return passed(mark);
  }

  void synchronize(Event event) override {
    const std::scoped_lock lock(mutex);
    ++world.tally.synchronizations;
    const Mark& mark = *static_cast<Mark*>(event);
    if (!omits(mark, Omission::teardown_waits_for_upload, Omission::teardown_waits_for_caller)) {
      force(mark);
    }
  }

  bool capturing(Stream stream) override {
    return reinterpret_cast<std::uintptr_t>(stream) == kCapturingStream;
  }

 private:
  /// Whether a wait is skipped, given its names for a mark in an upload stream and in a caller's.
  static bool omits(const Mark& mark, Omission for_upload, Omission for_caller) {
    return mark.queue != nullptr && world.conditions.omission != Omission::none &&
           world.conditions.omission == (mark.queue->uploads ? for_upload : for_caller);
  }

  void push(Stream stream, Work work) const {
    world.queues[{index_, stream}].pending.push_back(std::move(work));
    world.let_time_pass();
  }

  [[nodiscard]] std::shared_ptr<std::byte> allocate(std::size_t bytes, bool pinned) const {
    const std::scoped_lock lock(mutex);
    if (bytes > (pinned ? world.conditions.pinned_limit : world.conditions.device_limit)) {
      return nullptr;
    }
    ++world.tally.allocations;
    ++world.tally.alive;
    Block& block =
        world.blocks.emplace_back(Block{std::vector<Quad>((bytes + 15) / 16), index_, pinned});
    std::ranges::fill(block.bytes(), kPoison);
    return {block.bytes().data(), [&block](std::byte* /*data*/) {
              const std::scoped_lock held(mutex);
              --world.tally.alive;
              block.freed = true;
              std::ranges::fill(block.bytes(), kPoison);
            }};
  }

  int index_;
};

void reset(const Conditions& conditions) {
  const std::scoped_lock lock(mutex);
  world = World();
  world.conditions = conditions;
  world.random = Random{conditions.seed};
}

}  // namespace

void simulate(const Conditions& conditions) {
  reset({});
  check_gpu(0);
  check_gpu(1);
  reset(conditions);
}

void limit_simulated_device_memory(std::size_t bytes) {
  const std::scoped_lock lock(mutex);
  world.conditions.device_limit = bytes;
}

void finish_simulated_work() {
  const std::scoped_lock lock(mutex);
  for (auto& [name, queue] : world.queues) {
    force({&queue, queue.done + queue.pending.size()});
  }
}

Tally simulated_tally() {
  const std::scoped_lock lock(mutex);
  return world.tally;
}

}  // namespace dlcache::test

std::shared_ptr<dlcache::Gpu> dlcache::open_gpu(int index) {
  if (index == test::kGpuWithOldDriver) {
    fail("dlcache was built with CUDA 13, and the driver supports CUDA 12");
  }
  if (index > test::kSpareGpu) {
    fail("this process sees {} GPU(s)", test::kSpareGpu + 1);
  }
  return std::make_shared<test::SimulatedGpu>(index);
}
