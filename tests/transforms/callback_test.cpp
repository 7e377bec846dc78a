// A Callback's function sees the sample as the steps before it leave it, and the steps after it go
// on from what it returns.
#include <gtest/gtest.h>

#include <atomic>
#include <set>

#include "dlcache/loader.hpp"
#include "support/folder.hpp"
#include "support/marked_cache.hpp"
#include "support/throws.hpp"

namespace dlcache::test {
namespace {

using transforms::Callback;

Sample unchanged(const Sample& /*sample*/, std::int64_t /*index*/, std::uint64_t /*seed*/) {
  return {};
}

Loader loader_with(const Dataset& data, std::vector<Transform> steps, int workers = 2) {
  return Loader(data, {.batch_size = kMarkedSamples,
                       .seed = 1,
                       .transforms = std::move(steps),
                       .fields = {{"image", "mask", "boxes", "polygons"}},
                       .num_workers = workers});
}

TEST(Callbacks, LeaveTheBatchAsItIsIfTheyChangeNothing) {
  const Folder folder;
  const Dataset stored = marked_cache(folder.path());
  const transforms::CenterCrop crop{{16}};
  const transforms::RandomHorizontalFlip flip;
  const Batch expected = loader_with(stored, {crop, transforms::Compose{}, flip}).peek();
  for (const CacheMode mode : {CacheMode::ram, CacheMode::disk}) {
    const Dataset data(folder.path(), {.cache = mode});
    for (const int workers : {0, 3}) {
      EXPECT_TRUE(
          same(loader_with(data, {crop, Callback{unchanged}, flip}, workers).peek(), expected));
    }
  }
}

TEST(Callbacks, MayGiveTheImagesAnotherDtypeAndOtherChannels) {
  const Folder folder;
  const auto first_channel = [](const Sample& sample, std::int64_t index, std::uint64_t) {
    const Array& image = sample.at("image");
    std::vector<float> plane(image.size() / 3);
    for (std::size_t i = 0; i < plane.size(); ++i) {
      plane[i] = static_cast<float>(image.values<std::uint8_t>()[i] + index);
    }
    return Sample{{"image", array_of(plane, {image.shape[1], image.shape[2], 1})}};
  };
  const Callback step{.function = first_channel,
                      .moves_pixels = false,
                      .channels_first = true,
                      .dtypes = {DType::float32},
                      .channels = {1}};
  const Array images =
      loader_with(marked_cache(folder.path()), {step, transforms::Normalize{{40}, {2}}})
          .peek()
          .at("image");
  EXPECT_EQ(images.shape, (Shape{kMarkedSamples, 1, kMarkedHeight, kMarkedWidth}));
  const auto last = images.values<float>().last(kMarkedHeight * kMarkedWidth);
  EXPECT_EQ(last[0], 2.5F);
  EXPECT_EQ(last[(10 * kMarkedWidth) + 12], 82.5F);
}

TEST(Callbacks, MayReturnArraysInPlaceOfTheImagesAndGetASeedForEachSample) {
  const Folder folder;
  const auto seed_of = [](const Sample&, std::int64_t, std::uint64_t seed) {
    return Sample{{"result_0", array_of<std::uint64_t>({seed}, {1})}};
  };
  const Callback step{.function = seed_of, .results = {DType::uint64}};
  const Dataset data = marked_cache(folder.path());
  const Batch batch = loader_with(data, {step}).peek();
  EXPECT_FALSE(batch.contains("image"));
  const auto seeds = batch.at("result_0").values<std::uint64_t>();
  EXPECT_EQ(std::set(seeds.begin(), seeds.end()).size(), kMarkedSamples);
  EXPECT_TRUE(same(batch, loader_with(data, {step}, 0).peek()));
  EXPECT_TRUE(throws<std::invalid_argument>("no transform can come after", [&] {
    loader_with(data, {step, transforms::CenterCrop{{4}}});
  }));
}

TEST(Callbacks, NameTheImageFieldIfTheirResultsDifferInShape) {
  const Folder folder;
  const auto growing = [](const Sample&, std::int64_t index, std::uint64_t) {
    return Sample{{"result_0", make_array(DType::uint8, {index + 1})}};
  };
  const Callback step{.function = growing, .results = {DType::uint8}};
  EXPECT_TRUE(throws<Error>(
      "field \"image\" cannot be batched: the last transform returned the shape (1,) for sample 0",
      [&] { loader_with(marked_cache(folder.path()), {step}, 0).peek(); }));
}

TEST(Callbacks, AreRefusedIfWhatTheyReturnDoesNotSuitTheSample) {
  const Folder folder;
  const Dataset data = marked_cache(folder.path());
  const std::vector<std::pair<std::string, Sample>> cases = {
      {"expect uint8", {{"image", array_of<float>({1, 2, 3}, {1, 1, 3})}}},
      {"expect uint8", {{"image", array_of<std::uint8_t>({1, 2}, {1, 1, 2})}}},
      {"must resize all images and masks", {{"mask", array_of<std::uint8_t>({1}, {1, 1})}}},
      {"must be float32", {{"boxes", array_of<float>({1, 2, 3}, {1, 3})}}},
      {"instance number is invalid", {{"polygons", array_of<float>({1, 2, -1, 0}, {1, 4})}}}};
  for (const auto& wrong : cases) {
    const Callback step{[&](const Sample&, std::int64_t, std::uint64_t) { return wrong.second; }};
    EXPECT_TRUE(throws<Error>(wrong.first, [&] { loader_with(data, {step}, 0).peek(); }));
  }
}

TEST(Callbacks, ThrowTheirOwnExceptionAndAreNotCalledForTheRestOfThatBatch) {
  const Folder folder;
  std::atomic<int> calls = 0;
  const Callback step{[&](const Sample&, std::int64_t index, std::uint64_t) {
    ++calls;
    return index == 1 ? throw std::domain_error("its own") : Sample();
  }};
  Loader loader = loader_with(marked_cache(folder.path()), {step}, 0);
  EXPECT_TRUE(throws<std::domain_error>("its own", [&] { loader.peek(); }));
  EXPECT_EQ(calls, 2);
  EXPECT_TRUE(throws<std::invalid_argument>("cannot store the function",
                                            [&] { Loader::from_config(loader.config()); }));
}

}  // namespace
}  // namespace dlcache::test
