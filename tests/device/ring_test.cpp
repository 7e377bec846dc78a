#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "dlcache/error.hpp"
#include "dlcache/writer.hpp"
#include "support/folder.hpp"
#include "support/receive.hpp"
#include "support/throws.hpp"

namespace dlcache::test {
namespace {

class Ring : public testing::Test {
 protected:
  Ring() {
    Random random{1};
    Writer writer(folder_.path(), {fields::image("image"), fields::label("label")});
    for (std::int64_t i = 0; i < 22; ++i) {
      writer.add(
          view_of({{"image", noise(DType::uint8, {20, 30, 3}, random)}, {"label", label_of(i)}}));
    }
    writer.close();
    simulate({});
  }

  static std::vector<Transform> crop(std::int64_t size) {
    return {transforms::RandomResizedCrop{{size}}, transforms::ToDtype{DType::float32}};
  }

  [[nodiscard]] Loader make(Device device, int workers) const {
    return Loader(Dataset(folder_.path()),
                  {.batch_size = 4,
                   .shuffle = true,
                   .seed = 2,
                   .transforms = crop(8),
                   .num_workers = workers,
                   .prefetch_factor = workers > 0 ? std::optional(4) : std::nullopt,
                   .device = std::move(device)});
  }

  /// Drives a loader as a restless user would, and says whether every batch equalled the CPU's.
  /// With no workers, the outcome depends on the conditions alone.
  [[nodiscard]] bool is_sound(const Conditions& conditions, int workers,
                              const Device& device = "cuda:0") const {
    simulate(conditions);
    Random random{conditions.seed};
    Loader loader = make(device, workers);
    Loader reference = make("cpu", 0);
    std::vector<std::pair<Batch, Batch>> pairs;
    for (int step = 0; step < 24; ++step) {
      const std::int64_t whim = random.below(12);
      if (whim < 2) {
        pairs.emplace_back(receive(loader.peek_staged(), caller_stream(random.below(3))),
                           reference.peek());
      }
      for (Loader* each : {&loader, &reference}) {
        if (whim == 2) {
          each->start_epoch();
        }
        if (step == 18) {
          each->set_transforms(crop(80));  // Too large for the slots.
        }
      }
      pairs.emplace_back(receive(take(loader), caller_stream(random.below(3))),
                         take(reference).host);
    }
    if (conditions.seed % 2 == 0 && workers == 0) {
      abandon_an_upload(loader);
    }
    loader.close();
    finish_simulated_work();
    const Tally tally = simulated_tally();
    return tally.faults == 0 && tally.alive == 0 &&
           std::ranges::all_of(pairs,
                               [](const auto& pair) { return same(pair.first, pair.second); });
  }

  static void abandon_an_upload(Loader& loader) {
    const int before = simulated_tally().uploads;
    take(loader);
    while (simulated_tally().uploads == before) {
      std::this_thread::yield();
    }
  }

  static std::vector<Conditions> schedules(Omission omission = Omission::none) {
    std::vector<Conditions> all(36);
    for (std::uint64_t seed = 0; seed < all.size(); ++seed) {
      all[seed] = {static_cast<Pace>(seed % 3), static_cast<Pace>(seed / 3 % 3), seed, omission};
    }
    return all;
  }

 private:
  Folder folder_;
};

TEST_F(Ring, BatchesEqualTheCpusHoweverTheStreamsAreScheduled) {
  for (const Conditions& conditions : schedules()) {
    for (const int workers : {0, 3}) {
      EXPECT_TRUE(is_sound(conditions, workers)) << conditions.seed << ", workers " << workers;
    }
  }
}

TEST_F(Ring, TheSameHoldsWithFieldsOnTwoGpus) {
  const std::map<std::string, std::string> devices = {{"image", "cuda:1"}, {"label", "cuda:0"}};
  for (const Conditions& conditions : schedules()) {
    EXPECT_TRUE(is_sound(conditions, 2, devices)) << conditions.seed;
  }
}

TEST_F(Ring, ThoseTestsFailWhenAnyOneWaitIsRemoved) {
  using enum Omission;
  for (const Omission omission :
       {caller_waits_for_upload, upload_waits_for_caller, caller_waits_for_earlier_caller,
        host_checks_upload, teardown_waits_for_upload, teardown_waits_for_caller}) {
    const auto sound = [&](const Conditions& conditions) { return is_sound(conditions, 0); };
    EXPECT_FALSE(std::ranges::all_of(schedules(omission), sound)) << static_cast<int>(omission);
  }
}

TEST_F(Ring, TheHostRunsAheadOfABusyGpuUntilTheRingIsFull) {
  simulate({.uploads = Pace::eager, .callers = Pace::stalled});
  Loader loader = make("cuda:0", 2);
  std::vector<Batch> batches;
  // Each of the six slots takes one batch on the device, and at most one more in pinned memory.
  while (batches.size() < 6 ||
         (batches.size() < 20 && loader.wait(std::chrono::milliseconds(20)))) {
    batches.push_back(receive(take(loader)));
  }
  EXPECT_LE(batches.size(), 12);
  EXPECT_EQ(simulated_tally().synchronizations, 0);
  finish_simulated_work();
  EXPECT_TRUE(loader.wait(std::chrono::hours(1)));
}

TEST_F(Ring, ABatchIsUploadedBeforeItIsAskedFor) {
  const Loader loader = make("cuda:0", 2);
  while (simulated_tally().uploads < 4) {
    std::this_thread::yield();
  }
  EXPECT_EQ(simulated_tally().launches, 0);
}

TEST_F(Ring, MemoryStopsGrowingOnceTheRingIsFull) {
  Loader loader = make("cuda:0", 2);
  for (int i = 0; i < 100; ++i) {
    receive(take(loader));
  }
  EXPECT_EQ(simulated_tally().allocations, 2 * 6);
}

TEST_F(Ring, StagedBatchesCanAllBeKeptAndDeliveredAfterTheLoaderIsGone) {
  std::vector<StagedBatch> kept;
  for (Loader loader = make("cuda:0", 2); kept.size() < 20;) {
    kept.push_back(take(loader));
  }
  Loader reference = make("cpu", 0);
  for (const StagedBatch& staged : kept) {
    EXPECT_TRUE(same(receive(staged), take(reference).host));
  }
  kept.clear();
  EXPECT_EQ(simulated_tally().alive, 0);
}

TEST_F(Ring, RunningOutOfMemorySaysWhatToChange) {
  for (const auto& [conditions, words] :
       {std::pair(Conditions{.pinned_limit = 100}, "of pinned memory for a batch"),
        std::pair(Conditions{.device_limit = 100}, "cuda:1 does not have")}) {
    simulate(conditions);
    Loader loader = make("cuda:1", 2);
    const auto step = [&] { receive(take(loader)); };
    EXPECT_TRUE(throws<Error>(words, step));
    EXPECT_TRUE(throws<Error>("Lower batch_size or prefetch_factor", step));
  }
}

TEST_F(Ring, ABatchThatFoundTheGpuFullIsDeliveredOnceMemoryIsFreed) {
  for (const Conditions& conditions : schedules()) {
    simulate(conditions);
    Loader loader = make("cuda:0", conditions.seed % 2 == 0 ? 0 : 3);
    Loader reference = make("cpu", 0);
    std::vector<std::pair<Batch, Batch>> pairs;
    // The GPU is full again when the slots have to grow.
    for (const std::int64_t size : {16, 90}) {
      limit_simulated_device_memory(100);
      loader.set_transforms(crop(size));
      reference.set_transforms(crop(size));
      bool was_full = false;
      for (int step = 0; step < 8; ++step) {
        const StagedBatch staged = take(loader);
        Batch batch;
        try {
          batch = receive(staged);
        } catch (const OutOfGpuMemory&) {
          was_full = true;
          limit_simulated_device_memory(Conditions().device_limit);
          batch = receive(staged);
        }
        pairs.emplace_back(std::move(batch), take(reference).host);
      }
      EXPECT_TRUE(was_full) << conditions.seed << ", size " << size;
    }
    loader.close();
    finish_simulated_work();
    EXPECT_EQ(simulated_tally().faults, 0);
    EXPECT_EQ(simulated_tally().alive, 0);
    for (const auto& [found, expected] : pairs) {
      EXPECT_TRUE(same(found, expected)) << conditions.seed;
    }
  }
}

TEST_F(Ring, AGpuThatFailsItsCheckIsRefusedWithTheCause) {
  const std::string device = "cuda:" + std::to_string(kGpuWithWrongConversion);
  EXPECT_TRUE(throws<Error>("different values", [&] { static_cast<void>(make(device, 0)); }));
}

TEST_F(Ring, MistakesAreNamed) {
  using Wrong = std::invalid_argument;
  for (const char* device :
       {"gpu", "cuda", "cuda:", "cuda:-1", "cuda:0x", "cuda:99999999999", ""}) {
    EXPECT_TRUE(throws<Wrong>("\"cuda:N\"", [&] { static_cast<void>(make(device, 0)); })) << device;
  }
  const std::map<std::string, std::string> misspelt = {{"img", "cuda:0"}};
  EXPECT_TRUE(throws<Wrong>("`device` dict has the key \"img\"",
                            [&] { static_cast<void>(make(misspelt, 0)); }));
  Loader loader = make("cuda:0", 0);
  EXPECT_TRUE(throws<Wrong>("next_staged", [&] { loader.next(); }));
  EXPECT_TRUE(
      throws<Wrong>("0 destinations", [&] { take(loader).uploads[0].deliver({}, nullptr); }));
}

TEST_F(Ring, AForkedChildIsToldAndLeavesTheGpuAlone) {
  Loader loader = make("cuda:0", 2);
  receive(take(loader));
  const pid_t child = ::fork();
  if (child == 0) {
    const bool told = throws<Error>("fork", [&] { take(loader); });
    loader.close();
    ::_exit(told ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace dlcache::test
