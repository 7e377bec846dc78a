// Pins the golden caches' contents, their order and the draws for a seed. The Python tests list
// those contents value by value. These need no Python, so `make test-aarch64` runs them too.
#include <gtest/gtest.h>

#include "base/checksum.hpp"
#include "dlcache/loader.hpp"
#include "support/folder.hpp"
#include "support/marked_cache.hpp"

namespace dlcache::test {
namespace {

Dataset golden(std::string_view name, CacheMode mode = CacheMode::ram) {
  return Dataset(std::filesystem::path(DLCACHE_FORMATS) / name, {.cache = mode});
}

std::string digest_of_values(const Dataset& data) {
  std::string values;
  for (std::int64_t i = 0; i < data.size(); ++i) {
    for (const auto& [name, array] : data[i]) {
      values += text_of(bytes_in(array));
    }
  }
  return digest(bytes_of(values));
}

TEST(Golden, CachesKeepTheirContents) {
  for (const CacheMode mode : {CacheMode::ram, CacheMode::disk}) {
    EXPECT_EQ(digest_of_values(golden("golden-v1", mode)), "4c72664cfeb7c35532ebf5ae1f716a02");
    EXPECT_EQ(digest_of_values(golden("golden-packed", mode)), "67bef86481e53e3790578a5ea146489e");
  }
}

TEST(Golden, TheFirstCacheKeepsItsShuffleOrder) {
  Loader loader(golden("golden-v1"),
                {.batch_size = 7, .shuffle = true, .seed = 0, .fields = {{"label"}}});
  EXPECT_TRUE(same(loader.peek().at("index"), array_of<std::int64_t>({6, 0, 3, 4, 5, 1, 2}, {7})));
}

/// Returns a sum of a float32 array of the first batch, in which each value has another weight.
double weighted_sum(const Dataset& data, const Transform& transform,
                    std::vector<std::string> fields, const std::string& array) {
  Loader loader(data, {.batch_size = kMarkedSamples,
                       .seed = 1,
                       .transforms = {transform, transforms::Resize{{16, 16}}},
                       .fields = std::move(fields)});
  const Batch batch = loader.peek();
  double sum = 0;
  for (int weight = 1; const float value : batch.at(array).values<float>()) {
    sum += weight++ * static_cast<double>(value);
  }
  return sum;
}

// These draws go through the C library's exp, log, pow and cos, which differ among processors.
TEST(Golden, TransformsKeepTheirDraws) {
  const Folder folder;
  const Dataset data = marked_cache(folder.path());
  const auto boxes = [&](const Transform& transform) {
    return weighted_sum(data, transform, {"image", "boxes"}, "boxes");
  };
  EXPECT_NEAR(boxes(transforms::RandomResizedCrop{{16}}), 1197.9009, 1e-3);
  EXPECT_NEAR(boxes(transforms::RandomAffine{.degrees = {30}, .shear = {10}}), 1939.0109, 1e-3);
  EXPECT_NEAR(boxes(transforms::RandomBoxJitter{.shift_prob = 1}), 1926.6654, 1e-3);
  EXPECT_NEAR(weighted_sum(data, transforms::MixUp{}, {"image", "label"}, "label"), 57.71359, 1e-4);
}

}  // namespace
}  // namespace dlcache::test
