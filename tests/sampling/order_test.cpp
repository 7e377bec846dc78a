// The pinned values decide users' batches. A test that fails on them has found a breaking change.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <vector>

#include "base/arrays.hpp"
#include "sampling/epoch.hpp"

namespace dlcache::test {
namespace {

using Indices = std::vector<std::int64_t>;

struct Shuffled {
  Shuffled(std::int64_t samples, bool shuffle, std::uint64_t seed, std::int64_t number)
      : order({.shuffle = shuffle}, samples), epoch(order, seed, number) {}

  Order order;
  Epoch epoch;
};

Indices first(const Epoch& epoch, std::int64_t count) {
  Indices indices;
  for (std::int64_t position = 0; position < count; ++position) {
    indices.push_back(epoch.index(position));
  }
  return indices;
}

Indices first(const Shuffled& shuffled, std::int64_t count) { return first(shuffled.epoch, count); }

/// Pearson's statistic against equal counts in `cells`, in standard deviations from its mean.
double unevenness(const std::map<std::int64_t, int>& counts, double cells) {
  double total = 0;
  double squares = 0;
  for (const auto& [cell, count] : counts) {
    total += count;
    squares += static_cast<double>(count) * count;
  }
  return std::abs((squares * cells / total) - total - (cells - 1)) / std::sqrt(2 * (cells - 1));
}

TEST(Random, KeepsItsPinnedValues) {
  EXPECT_EQ(Random({}).bits(), 0xe220a8397b1dcdafU);  // SplitMix64's first output.
  Random random{1, 2, 3};
  EXPECT_EQ(random.branch(4).bits(), 0x7cd24910911baf97U);
  EXPECT_EQ(random.bits(), 0x1467336edb962514U);
  EXPECT_EQ(random.uniform(), 0x1.e19762920ac58p-2);
  EXPECT_EQ(random.below(1000), 915);
}

TEST(Random, GivesNeighbouringKeysStreamsThatNeverMeet) {
  std::set<std::uint64_t> seen;
  for (std::uint64_t key = 0; key < 1000; ++key) {
    Random random = Random{key % 10, key / 10 % 10}.branch(key / 100);
    for (int draw = 0; draw < 10; ++draw) {
      seen.insert(random.bits());
    }
  }
  EXPECT_EQ(seen.size(), 10000);
}

TEST(Random, DrawsEvenlyAndIndependentlyAcrossPositions) {
  const Order order({}, 1);
  const Epoch epoch(order, 0, 0);
  std::map<std::int64_t, int> pairs;
  for (std::int64_t position = 0; position < 40000; position += 2) {
    const double x = epoch.draws(position).uniform(-3, 7);
    ASSERT_TRUE(x >= -3 && x < 7);
    ++pairs[(static_cast<std::int64_t>(x + 3) * 10) + epoch.draws(position + 1).below(10)];
  }
  EXPECT_LT(unevenness(pairs, 100), 4);
}

TEST(Epoch, KeepsItsPinnedOrderAndDraws) {
  EXPECT_EQ(first({10, true, 42, 3}, 10), (Indices{6, 9, 5, 4, 1, 8, 7, 2, 3, 0}));
  EXPECT_EQ(first({1281167, true, 42, 3}, 3), (Indices{204182, 538313, 574130}));
  EXPECT_EQ(first({(std::int64_t{1} << 40) + 1, true, 42, 3}, 3),
            (Indices{1013894643597, 991287332864, 462769567499}));
  EXPECT_EQ(first({10, false, 42, 3}, 4), (Indices{0, 1, 2, 3}));
  EXPECT_EQ(Shuffled(10, true, 42, 3).epoch.draws(5).bits(), 0x4b03439e6578ff5aU);
  EXPECT_EQ(Shuffled(10, true, 42, 3).epoch.draws(5, 1).bits(), 0xe9c8b871ea893329U);
}

TEST(Permutation, GivesEveryIndexOnceAtAnySize) {
  Indices sizes(520);
  std::iota(sizes.begin(), sizes.end(), 1);
  sizes.insert(sizes.end(), {1023, 1024, 1025, 65535, 65536, 65537});
  for (const std::int64_t size : sizes) {
    Indices indices = first({size, true, 7, size}, size);
    std::ranges::sort(indices);
    ASSERT_TRUE(indices.front() == 0 && indices.back() == size - 1 &&
                std::ranges::adjacent_find(indices) == indices.end())
        << size;
  }
}

TEST(Permutation, GivesEveryOrderOfFiveEquallyOften) {
  std::map<std::int64_t, int> orders;
  for (std::int64_t number = 0; number < 12000; ++number) {
    std::int64_t code = 0;
    for (const std::int64_t index : first({5, true, 0, number}, 5)) {
      code = (code * 5) + index;
    }
    ++orders[code];
  }
  EXPECT_LT(unevenness(orders, 120), 4);
}

TEST(Permutation, PlacesNeighboursIndependently) {
  for (const std::int64_t size : {1000, 4100, 100000}) {
    std::map<std::int64_t, int> pairs;
    for (std::int64_t number = 0; number < 20000; ++number) {
      const Indices two = first({size, true, 1, number}, 2);
      ++pairs[(two[0] * 10 / size * 10) + (two[1] % 10)];
    }
    EXPECT_LT(unevenness(pairs, 100), 4) << size;
  }
}

TEST(Samplers, KeepTheirPinnedOrders) {
  const Order blocks({.sampler = samplers::BlockShuffle{3, 2}}, 14);
  EXPECT_EQ(first(Epoch(blocks, 42, 3), 14),
            (Indices{2, 4, 3, 0, 1, 5, 9, 7, 6, 10, 11, 8, 12, 13}));
  EXPECT_EQ(Epoch(blocks, 42, 3).index(7, 1), 8);
  const Order many({.sampler = samplers::BlockShuffle{100, 7}}, 100003);
  EXPECT_EQ(first(Epoch(many, 42, 3), 5), (Indices{88975, 90697, 37873, 37832, 35069}));
  const Order weighted({.sampler = samplers::Weighted{{1, 0, 2, 5}}}, 4);
  EXPECT_EQ(first(Epoch(weighted, 42, 3), 12), (Indices{3, 2, 3, 3, 2, 3, 3, 0, 2, 2, 0, 2}));
}

TEST(BlockShuffle, GivesEveryIndexOnceInWindowsOfWholeBlocks) {
  Random random{3};
  for (int trial = 0; trial < 1000; ++trial) {
    const std::int64_t samples = 1 + random.below(200);
    const samplers::BlockShuffle options{1 + random.below(20), 1 + random.below(9)};
    const BlockOrder order(samples, options, random.branch(0));
    std::set<std::int64_t> seen;
    for (std::int64_t number = 0; number < order.groups(); ++number) {
      const Slice positions = order.group(number);
      ASSERT_LE(positions.size(), options.block * options.mix);
      std::set<std::int64_t> own;
      for (std::int64_t at = positions.start; at < positions.stop; ++at) {
        ASSERT_EQ(order.group_of(at), number);
        own.insert(order.index(at));
      }
      const auto runs = std::ranges::count_if(
          own, [&](std::int64_t index) { return !own.contains((index + 1) % samples); });
      ASSERT_LE(runs, options.mix);
      seen.merge(own);
    }
    ASSERT_TRUE(std::ssize(seen) == samples && *seen.rbegin() == samples - 1);
  }
}

TEST(BlockShuffle, PutsEachSampleFirstEquallyOften) {
  const Order order({.sampler = samplers::BlockShuffle{8, 2}}, 50);
  std::map<std::int64_t, int> counts;
  for (std::int64_t number = 0; number < 5000; ++number) {
    ++counts[Epoch(order, 1, number).index(0)];
  }
  EXPECT_LT(unevenness(counts, 50), 4);
}

TEST(Order, DealsEveryPositionToOneRankAndPadsOnlyWhenRandom) {
  for (int code = 0; code < 2 * 30 * 4 * 5; ++code) {
    const bool shuffle = code % 2 == 1;
    const std::int64_t samples = code / 2 % 30;
    const std::int64_t batch_size = 1 + (code / 60 % 4);
    const int ranks = 1 + (code / 240);
    Indices positions;
    std::set<std::int64_t> steps;
    for (int rank = 0; rank < ranks; ++rank) {
      const Order order(
          {.batch_size = batch_size, .shuffle = shuffle, .rank = rank, .world_size = ranks},
          samples);
      steps.insert(order.batches());
      for (std::int64_t batch = 0; batch < order.batches(); ++batch) {
        const Slice own = order.positions(batch);
        ASSERT_TRUE(own.size() >= 1 && own.size() <= batch_size);
        for (std::int64_t at = own.start; at < own.stop; ++at) {
          positions.push_back(at);
        }
      }
    }
    Indices expected(static_cast<std::size_t>(shuffle ? round_up(samples, ranks) : samples));
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::sort(positions);
    ASSERT_EQ(positions, expected) << code;
    // Equal steps are possible if each rank can have a sample in each of the fewest steps.
    const bool possible = samples >= divide_up(samples, batch_size * ranks) * ranks;
    ASSERT_EQ(steps.size() == 1, shuffle || possible) << code;
  }
}

TEST(Order, EvensOutTheLastTwoBatchesOfAFixedOrder) {
  Indices sizes;
  for (int rank = 0; rank < 4; ++rank) {
    const Order order({.batch_size = 8, .rank = rank, .world_size = 4}, 33);
    ASSERT_EQ(order.batches(), 2);
    sizes.insert(sizes.end(), {order.positions(0).size(), order.positions(1).size()});
  }
  EXPECT_EQ(sizes, (Indices{5, 4, 4, 4, 4, 4, 4, 4}));
}

}  // namespace
}  // namespace dlcache::test
