// The meter on a pretend clock. tests/python/loader/test_stats.py brings about real bottlenecks.
#include "loader/verdict.hpp"

#include <gtest/gtest.h>

#include "support/simulation.hpp"

namespace dlcache::test {
namespace {

constexpr std::uint64_t kGigabyte = 1'000'000'000;

class Training : public testing::Test {
 protected:
  /// The consumer waits, `reading` of that for the storage, and then computes for 100 ms.
  void step(double wait, double reading = 0, Backlog backlog = Backlog::none) {
    Cost cost{
        .time_spent = time_spent_, .bytes_read = 1000, .reads_began = now_, .reads_ended = now_};
    pass(reading);
    cost.reads_ended = now_;
    pass(wait - reading);
    meter_.wait(wait);
    meter_.deliver(8, cost, 0, backlog, now_);
    pass(0.1);
  }

  void pass(double time) {
    now_ += std::chrono::round<Clock::duration>(std::chrono::duration<double>(time));
  }

  [[nodiscard]] Json stats() const {
    return write_stats(meter_.total(), {.workers = 4,
                                        .cores = 4,
                                        .prefetch = 4,
                                        .codec = Codec::raw,
                                        .stored_bytes = 900 * kGigabyte,
                                        .available_bytes = 100 * kGigabyte});
  }

  [[nodiscard]] bool says(std::string_view words) const {
    return stats()["verdict"].get<std::string>().find(words) != std::string::npos;
  }

  /// Of each batch.
  WorkerTime time_spent_ = {.activities = {{kGeometry, 0.01}}, .occupied = 0.01, .cpu_time = 0.01};
  Meter meter_;
  Clock::time_point now_;
};

TEST_F(Training, CountsNeitherTheFirstWaitNorTheTimeBetweenEpochs) {
  for (int epoch = 0; epoch < 2; ++epoch) {
    meter_.start_epoch(now_);
    for (int batch = 0; batch < 100; ++batch) {
      step(epoch + batch == 0 ? 7 : 0.001 * (batch + 1));
    }
    meter_.end_epoch(now_);
    pass(1000);
  }
  const Json wait = stats()["wait"];
  EXPECT_NEAR(wait["share"], 10.099 / 30.099, 1e-6);
  EXPECT_NEAR(wait["first_ms"], 7000, 1e-6);
  EXPECT_NEAR(wait["median_ms"], 51, 2.5);
  EXPECT_NEAR(wait["p99_ms"], 100, 5);
  EXPECT_NEAR(wait["worst_ms"], 100, 1e-6);
  EXPECT_EQ(stats()["samples"], 1600);
}

TEST_F(Training, IsToldOfRareStallsAndOfThePrefetchThatAbsorbsThem) {
  for (int batch = 1; batch <= 100; ++batch) {
    batch % 20 == 0 ? step(3, 3) : step(0);
  }
  EXPECT_EQ(stats()["bottleneck"], "stalls");
  EXPECT_TRUE(says("up to 3 s while they wait for the storage. prefetch_factor=35")) << stats();
}

TEST_F(Training, IsToldWhatToTryWhenTheStorageIsAlwaysLate) {
  for (int batch = 0; batch < 50; ++batch) {
    step(0.3, 0.25);
  }
  EXPECT_EQ(stats()["bottleneck"], "storage");
  EXPECT_TRUE(says("raise ram_budget") && says("--codec packed or jpeg") && !says("cache=\"ram\""));
}

TEST_F(Training, IsToldOfWaitsForTheFirstBatchOfEachEpoch) {
  for (int epoch = 0; epoch < 4; ++epoch) {
    meter_.start_epoch(now_);
    for (int batch = 0; batch < 4; ++batch) {
      step(batch == 0 ? 0.05 : 0);
    }
    meter_.end_epoch(now_);
  }
  EXPECT_EQ(stats()["bottleneck"], "epoch_starts");
}

TEST_F(Training, IsToldOfDecodingUntilTheWorkersMostlyWaitForCores) {
  time_spent_ = {
      .activities = {{kGeometry, 0.1}, {kDecoding, 0.3}}, .occupied = 0.6, .cpu_time = 0.4};
  for (int batch = 0; batch < 10; ++batch) {
    step(0.3);
  }
  EXPECT_TRUE(says("Decoding is the bottleneck, and takes 75%")) << stats();
  meter_.reset(now_);
  time_spent_.occupied = 0.8;
  for (int batch = 0; batch < 10; ++batch) {
    step(0.3);
  }
  EXPECT_TRUE(says("running on a core for only 50%")) << stats();
}

TEST_F(Training, DoesNotBlameTheLoaderForWaitsWhileTheGpuIsBusyWithTheModel) {
  for (int batch = 0; batch < 50; ++batch) {
    step(0.3, 0, Backlog::model);
  }
  EXPECT_EQ(stats()["bottleneck"], "none");
  meter_.reset(now_);
  for (int batch = 0; batch < 50; ++batch) {
    step(0.3, 0, Backlog::upload);
  }
  EXPECT_EQ(stats()["bottleneck"], "upload");
}

TEST(Backlog, TellsASlowUploadFromASlowModel) {
  for (const auto& [conditions, expected] : {std::pair(Conditions{}, Backlog::none),
                                             {{.callers = Pace::stalled}, Backlog::model},
                                             {{.uploads = Pace::stalled}, Backlog::upload}}) {
    simulate(conditions);
    const auto ring = Ring::open(0);
    {
      const auto staging = ring->reserve(2);
      staging->allocate(64);
      staging->send();
      staging->unpack(nullptr, [](Gpu& /*gpu*/, const std::byte* /*uploaded*/) {});
    }
    EXPECT_EQ(ring->backlog(), expected);
  }
}

}  // namespace
}  // namespace dlcache::test
