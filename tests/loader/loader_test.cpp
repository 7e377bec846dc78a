#include "dlcache/loader.hpp"

#include <gtest/gtest.h>

#include <set>

#include "dlcache/views.hpp"
#include "dlcache/writer.hpp"
#include "support/folder.hpp"
#include "support/values.hpp"

namespace dlcache::test {
namespace {

constexpr std::int64_t kSamples = 37;

/// Images of many sizes, each labelled with its index.
Dataset photos(const std::filesystem::path& path, Codec codec = Codec::raw) {
  Random random{10};
  Writer writer(path, {fields::image("image"), fields::label("label")}, {.codec = codec});
  for (std::int64_t i = 0; i < kSamples; ++i) {
    const Shape shape = {20 + random.below(150), 20 + random.below(150), 3};
    writer.add(view_of({{"image", noise(DType::uint8, shape, random)}, {"label", label_of(i)}}));
  }
  writer.close();
  return Dataset(path);
}

LoaderOptions training(int workers) {
  return {.batch_size = 8,
          .shuffle = true,
          .seed = 11,
          .transforms = {transforms::RandomResizedCrop{{32}}, transforms::RandomHorizontalFlip{},
                         transforms::ToDtype{DType::float16, true}},
          .num_workers = workers};
}

std::vector<Batch> run(Loader& loader, int epochs) {
  std::vector<Batch> batches;
  for (int epoch = 0; epoch < epochs; ++epoch) {
    loader.start_epoch();
    while (auto batch = loader.next()) {
      batches.push_back(std::move(*batch));
    }
  }
  return batches;
}

bool identical(const std::vector<Batch>& a, const std::vector<Batch>& b) {
  return std::ranges::equal(a, b, [](const Batch& x, const Batch& y) { return same(x, y); });
}

TEST(Loader, GivesEachSampleOnceAnEpochInANewOrder) {
  const Folder folder;
  Loader loader(photos(folder.path()), training(2));
  std::set<std::vector<std::int64_t>> orders;
  for (int epoch = 0; epoch < 3; ++epoch) {
    std::vector<std::int64_t> order;
    for (const Batch& batch : run(loader, 1)) {
      const auto indices = batch.at("index").values<std::int64_t>();
      EXPECT_EQ(batch.at("image").shape, (Shape{std::ssize(indices), 3, 32, 32}));
      EXPECT_TRUE(same(batch.at("label"), batch.at("index")));
      order.insert(order.end(), indices.begin(), indices.end());
    }
    EXPECT_EQ(order.size(), kSamples);
    EXPECT_EQ(std::set(order.begin(), order.end()).size(), kSamples);
    orders.insert(order);
  }
  EXPECT_EQ(orders.size(), 3);
}

TEST(Loader, GivesTheSameBytesForAnyWorkerCountAndCodec) {
  const Folder folder;
  Loader plain(photos(folder / "plain"), training(0));
  const std::vector<Batch> expected = run(plain, 3);
  for (const Dataset& dataset : {plain.dataset(), photos(folder / "packed", Codec::zstd)}) {
    for (const int workers : {1, 2, 7}) {
      Loader loader(dataset, training(workers));
      EXPECT_TRUE(identical(run(loader, 3), expected)) << workers << " workers";
    }
  }
}

TEST(Loader, HasIteratorsThatLeaveEachOtherAlone) {
  const Folder folder;
  Loader reference(photos(folder.path()), training(0));
  Loader loader(reference.dataset(), training(2));
  std::vector<Batch> batches;
  for (int epoch = 0; epoch < 2; ++epoch) {
    Loader::Iterator outer = loader.iterate();
    while (auto batch = outer.next()) {
      batches.push_back(std::move(*batch));
      EXPECT_FALSE(same(loader.iterate().next().value_or(Batch()), batches.back()));
    }
  }
  EXPECT_TRUE(identical(batches, run(reference, 2)));
}

TEST(Loader, IsRebuiltFromItsConfig) {
  const Folder folder;
  LoaderOptions options = training(2);
  options.seed.reset();
  Loader loader(photos(folder.path()), options);
  Loader rebuilt = Loader::from_config(loader.config());
  EXPECT_TRUE(identical(run(rebuilt, 2), run(loader, 2)));
}

TEST(Loader, LeavesBatchesValidAfterItAndItsCacheAreGone) {
  std::vector<Batch> kept;
  {
    const Folder gone;
    Loader loader(photos(gone.path()), training(2));
    kept = run(loader, 2);
  }
  const Folder folder;
  Loader loader(photos(folder.path()), training(2));
  EXPECT_TRUE(identical(kept, run(loader, 2)));
}

TEST(Loader, StreamsTheBatchesOfRamForARestlessUser) {
  const Folder folder;
  const Dataset held = photos(folder.path(), Codec::zstd);
  Random random{3};
  for (int trial = 0; trial < 24; ++trial) {
    const auto budget = static_cast<std::uint64_t>(trial % 2) * 300'000;
    const auto open = [&](const Dataset& data, int workers) {
      LoaderOptions options = training(workers);
      options.shuffle = trial % 3 == 0;
      options.sampler =
          options.shuffle ? std::nullopt : std::optional<Sampler>(samplers::BlockShuffle{3, 4});
      return Loader(trial % 4 == 0 ? make_view(data, views::Windows{{64}}) : data, options);
    };
    Loader streamed = open(Dataset(folder.path(), {.ram_budget = budget}), trial % 5);
    Loader reference = open(held, 0);
    for (int step = 0; step < 12; ++step) {
      if (random.below(5) == 0) {
        const std::int64_t epoch = random.below(3);
        streamed.set_epoch(epoch);
        reference.set_epoch(epoch);
      }
      if (random.below(5) == 0 || reference.remaining() == 0) {
        streamed.load_state_dict(reference.state_dict());
        reference.load_state_dict(reference.state_dict());
        streamed.start_epoch();
        reference.start_epoch();
      }
      ASSERT_TRUE(same(streamed.next().value_or(Batch()), reference.next().value_or(Batch())))
          << trial;
    }
    if (random.below(2) == 0) {
      streamed.close();
    }
  }
}

}  // namespace
}  // namespace dlcache::test
