#include "dlcache/dataset.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <numeric>

#include "dlcache/error.hpp"
#include "dlcache/writer.hpp"
#include "support/every_kind.hpp"
#include "support/folder.hpp"
#include "support/throws.hpp"

namespace dlcache::test {
namespace {

using Numbers = std::vector<std::int64_t>;

Numbers labels_of(const Dataset& dataset) {
  const Array column = dataset.column("label");
  return {column.values<std::int64_t>().begin(), column.values<std::int64_t>().end()};
}

/// One element at a time.
Array sliced(const Array& array, std::vector<Slice> region) {
  Shape shape = array.shape;
  for (std::size_t axis = 0; axis < region.size(); ++axis) {
    shape[axis] = region[axis].size();
  }
  region.resize(shape.size());
  Array part = make_array(array.dtype, shape);
  const std::size_t size = size_of(array.dtype);
  const auto count = static_cast<std::int64_t>(part.size());
  for (std::int64_t i = 0; i < count; ++i) {
    std::int64_t from = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      from += (region[axis].start + (i / part.strides[axis] % shape[axis])) * array.strides[axis];
    }
    std::memcpy(part.data.get() + (static_cast<std::size_t>(i) * size),
                array.data.get() + (static_cast<std::size_t>(from) * size), size);
  }
  return part;
}

class Stored : public testing::TestWithParam<Codec> {
 protected:
  /// A cache of one field, named "x".
  [[nodiscard]] Dataset store(const Field& field, const std::vector<Array>& values) const {
    Writer writer(folder.path(), {field}, {.codec = GetParam()});
    for (const Array& value : values) {
      writer.add(view_of({{"x", value}}));
    }
    writer.close();
    return Dataset(folder.path(), {.verify = true});
  }

  void expect_regions(const Field& field, const Shape& shape) {
    const Array value = noise(field.dtype, shape, random);
    const Dataset dataset = store(field, {value});
    EXPECT_TRUE(same(dataset.read(0, "x"), value)) << describe_shape(shape);
    for (int trial = 0; trial < 16; ++trial) {
      std::vector<Slice> region(1 + (random.bits() % shape.size()));
      for (std::size_t axis = 0; axis < region.size(); ++axis) {
        const std::int64_t start = random.below(shape[axis]);
        const std::int64_t stop = start + 1 + random.below(shape[axis] - start);
        region[axis] = {start, trial == 0 ? start : stop};
      }
      ASSERT_TRUE(same(dataset.read(0, "x", region), sliced(value, region)))
          << describe_shape(shape) << ", trial " << trial;
    }
  }

  Folder folder;
  Random random{8};
};

INSTANTIATE_TEST_SUITE_P(Codecs, Stored, testing::Values(Codec::raw, Codec::packed, Codec::zstd),
                         [](const auto& codec) { return std::string(name_of(codec.param)); });

TEST_P(Stored, EveryKindOfFieldComesBackInEitherCacheMode) {
  std::vector<Field> schema = every_kind();
  for (Field& field : schema) {
    field.codec = can_hold(GetParam(), field) ? GetParam() : Codec::zstd;
  }
  Writer writer(folder.path(), schema);
  for (std::int64_t i = 0; i < 30; ++i) {
    writer.add(view_of(sample_of_every_kind(i)));
  }
  writer.close();
  for (const CacheMode mode : {CacheMode::ram, CacheMode::disk}) {
    const Dataset dataset(folder.path(), {.cache = mode});
    ASSERT_EQ(dataset.size(), 30);
    EXPECT_EQ(dataset.fields(), schema);
    for (std::int64_t i = 0; i < 30; ++i) {
      const Sample expected = sample_of_every_kind(i);
      EXPECT_TRUE(same(dataset[i], expected)) << i;
      EXPECT_EQ(dataset.shape(i, "ragged"), expected.at("ragged").shape);
    }
  }
}

TEST_P(Stored, FixedRowsComeBackFromSeveralRowGroups) {
  const Array rows = noise(DType::float32, {1100, 2, 540}, random);
  Writer writer(folder.path(), {fields::array("x", DType::float32, {2, 540})},
                {.codec = GetParam()});
  writer.add_batch(view_of({{"x", rows}}));
  writer.close();
  EXPECT_TRUE(same(Dataset(folder.path()).column("x"), rows));
}

TEST_P(Stored, EmptySmallAndLargeValuesShareAColumn) {
  const Numbers lengths = {0, 1, 32768, 32769, 30000, 31000, 150000, 0, 29000, 32000};
  std::vector<Array> values(150);
  std::ranges::generate(values,
                        [&] { return noise(DType::int16, {lengths[random.bits() % 10]}, random); });
  const Dataset dataset = store(fields::array("x", DType::int16, {kRagged}), values);
  for (std::size_t i = values.size(); i-- > 0;) {
    ASSERT_TRUE(same(dataset.read(static_cast<std::int64_t>(i), "x"), values[i])) << i;
  }
}

TEST_P(Stored, RegionsOfImagesEqualPlainSlices) {
  expect_regions(fields::image("x"), {300, 391, 3});
  expect_regions(fields::image("x", DType::int16, 5), {129, 257, 5});
  expect_regions(fields::image("x", DType::float32, 1), {2, 20000, 1});
  expect_regions(fields::mask("x"), {20000, 3});
}

TEST_P(Stored, RegionsOfArraysEqualPlainSlices) {
  expect_regions(fields::array("x", DType::int8, {5, 4, 3}), {5, 4, 3});
  expect_regions(fields::array("x", DType::float64, {kRagged, 7, 3}), {5000, 7, 3});
  expect_regions(fields::array("x", DType::complex128, {2, 3, 17000}), {2, 3, 17000});
  expect_regions(fields::array("x", DType::int64, Shape(8, kRagged)), {3, 4, 4, 4, 4, 4, 4, 5});
}

TEST_P(Stored, TheSameSamplesGiveTheSameFiles) {
  const Folder other;
  for (const auto& path : {folder.path(), other.path()}) {
    Writer writer(path, every_kind(), {.codec = GetParam()});
    writer.add(view_of(sample_of_every_kind(1)), "one");
    writer.close();
  }
  EXPECT_TRUE(snapshot(folder.path()) == snapshot(other.path()));
}

TEST(Dataset, ReadsRegionsOfARawImageThatIsTooLargeForOneChunk) {
  const Folder folder;
  const Array image = make_array(DType::float32, {1800, 1801, 4});
  for (float next = 0; float& value : image.values<float>()) {
    value = next++;
  }
  Writer writer(folder.path(), {fields::image("x", DType::float32, 4)});
  writer.add(view_of({{"x", image}}));
  writer.close();
  const std::vector<Slice> region = {{1500, 1800}, {1570, 1801}, {1, 3}};
  EXPECT_TRUE(same(Dataset(folder.path(), {.cache = CacheMode::disk}).read(0, "x", region),
                   sliced(image, region)));
}

TEST(Dataset, HoldsSplitsAsRangesOrListsAndLetsThemOverlap) {
  const Folder folder;
  std::map<std::string, Numbers> expected;
  Writer writer(folder.path(), {fields::label("label")});
  for (std::int64_t i = 0; i < 300; ++i) {
    std::vector<std::string> splits = {i % 100 < 70 ? "train" : "val"};
    if (i % 3 == 0) {
      splits.emplace_back("scattered");
    }
    for (const std::string& name : splits) {
      expected[name].push_back(i);
    }
    splits.push_back(splits.front());
    writer.add({{"label", ArrayView::scalar(i)}}, {}, splits);
  }
  writer.add(view_of({{"label", label_of(300)}}), {}, {});
  writer.close();
  for (const auto& [name, numbers] : expected) {
    EXPECT_EQ(labels_of(Dataset(folder.path(), {.split = name})), numbers) << name;
  }
  EXPECT_EQ(std::ranges::count_if(snapshot(folder.path()),
                                  [](const auto& file) { return file.first.ends_with(".split"); }),
            1);
  const Dataset all(folder.path(), {.split = std::nullopt});
  EXPECT_EQ(all.size(), 301);
  EXPECT_EQ(all.splits(), (std::vector<std::string>{"scattered", "train", "val"}));
  EXPECT_TRUE(throws<std::invalid_argument>(R"(Its splits are "scattered", "train", "val")", [&] {
    return Dataset(folder.path(), {.split = "test"});
  }));
}

TEST(Dataset, KeepsKeysClassesAndMetadataThroughSubsets) {
  const Folder folder;
  const std::vector<std::string> keys = {"a.jpg", "", "a.jpg", std::string("\xff\0", 2),
                                         std::string(300000, 'k')};
  const std::vector<std::string> classes = {"a", "b", "c", "d", "猫"};
  Writer writer(folder.path(), {fields::label("label")},
                {.classes = classes, .metadata = R"({"x": [1, null]})"});
  writer.add_batch(view_of({{"label", array_of(Numbers{0, 1, 2, 3, 4}, {5})}}), keys);
  writer.close();
  const Dataset subset = Dataset(folder.path()).subset(Numbers{4, 3, 2, 1, 0, 0});
  EXPECT_EQ(labels_of(subset), (Numbers{4, 3, 2, 1, 0, 0}));
  for (std::size_t i = 0; i < keys.size(); ++i) {
    EXPECT_TRUE(subset.key(4 - static_cast<std::int64_t>(i)) == keys[i]) << i;
  }
  EXPECT_EQ(subset.classes(), classes);
  EXPECT_EQ(subset.metadata(), R"({"x":[1,null]})");
  EXPECT_EQ(labels_of(subset.subset(Numbers{5, 1})), (Numbers{0, 3}));
  EXPECT_EQ(labels_of(subset.subset({})), Numbers{});
}

TEST(Dataset, ReadsAcrossShards) {
  const Folder folder;
  Numbers numbers((1U << 18U) + 5);
  std::iota(numbers.begin(), numbers.end(), 0);
  Writer writer(folder.path(), {fields::label("label")});
  writer.add_batch({{"label", ArrayView::of(numbers, {std::ssize(numbers)})}});
  writer.add(view_of({{"label", label_of(7)}}), "last", {"val"});
  writer.close();
  EXPECT_EQ(snapshot(folder / "shards").size(), 2);
  EXPECT_TRUE(labels_of(Dataset(folder.path())) == numbers);
  EXPECT_EQ(Dataset(folder.path()).key(0), "");
  EXPECT_EQ(Dataset(folder.path(), {.split = "val"}).key(0), "last");
}

TEST(Dataset, OpensACacheWithoutSamples) {
  const Folder folder;
  Writer(folder.path(), every_kind()).close();
  EXPECT_EQ(labels_of(Dataset(folder.path(), {.split = std::nullopt})), Numbers{});
}

TEST(Dataset, RefusesWhatItDoesNotHold) {
  const Folder folder;
  EXPECT_TRUE(throws<Error>("does not exist", [&] { return Dataset(folder / "absent"); }));
  EXPECT_TRUE(throws<Error>("is not a cache", [&] { return Dataset(folder.path()); }));
  Writer writer(folder.path(), every_kind());
  writer.add(view_of(sample_of_every_kind(1)));
  writer.close();
  const Dataset dataset(folder.path());
  for (const std::int64_t index : {-1, 1}) {
    EXPECT_TRUE(throws<std::out_of_range>("a dataset of 1 sample", [&] { return dataset[index]; }));
    EXPECT_TRUE(throws<std::out_of_range>("a dataset of 1 sample",
                                          [&] { return dataset.subset({&index, 1}); }));
  }
  EXPECT_TRUE(throws<std::invalid_argument>("no field", [&] { return dataset.read(0, "imgae"); }));
  EXPECT_TRUE(throws<std::invalid_argument>("ragged", [&] { return dataset.column("boxes"); }));
  for (const std::vector<Slice>& region :
       {std::vector<Slice>{{-1, 1}}, {{0, 3}}, {{2, 1}}, {{0, 1}, {0, 1}, {0, 1}}}) {
    EXPECT_TRUE(
        throws<std::invalid_argument>("region", [&] { return dataset.read(0, "fixed", region); }));
  }
}

}  // namespace
}  // namespace dlcache::test
