#include "batch/array_batch.hpp"

#include <gtest/gtest.h>

#include "support/throws.hpp"
#include "support/values.hpp"

namespace dlcache::test {
namespace {

using Values = std::vector<std::pair<Output, std::vector<Array>>>;

Batch collate(const Values& values, MemoryFormat memory_format = MemoryFormat::contiguous) {
  std::vector<ArrayValues> arrays;
  for (const auto& [output, own] : values) {
    ArrayValues& array = arrays.emplace_back(ArrayValues{output, {}});
    for (const Array& value : own) {
      array.values.push_back({value.dtype, value.shape, bytes_in(value)});
    }
  }
  const BatchFormat format{memory_format};
  const auto describe = [](std::size_t i) { return "sample " + std::to_string(i); };
  return collate_arrays(arrays, 2, describe, BatchMemory(format, std::make_shared<BufferPool>()))
      .host;
}

TEST(Collating, PutsTheChannelsFirstInEitherMemoryFormat) {
  const Values images = {{{fields::image("image", DType::int16, 2)},
                          {array_of<std::int16_t>({1, 2, 3, 4, 5, 6}, {1, 3, 2}),
                           array_of<std::int16_t>({7, 8, 9, 10, 11, 12}, {1, 3, 2})}}};
  EXPECT_TRUE(same(collate(images).at("image"),
                   array_of<std::int16_t>({1, 3, 5, 2, 4, 6, 7, 9, 11, 8, 10, 12}, {2, 2, 1, 3})));
  Array interleaved = array_of<std::int16_t>({1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, {2, 2, 1, 3});
  interleaved.strides = {6, 1, 6, 2};
  EXPECT_TRUE(same(collate(images, MemoryFormat::channels_last).at("image"), interleaved));
}

TEST(Collating, JoinsInstancesOrPadsThem) {
  Output output{.field = fields::label("categories", true), .offsets = "instance_offsets"};
  const std::vector<Array> rows = {array_of<std::int64_t>({}, {0}),
                                   array_of<std::int64_t>({4, 5}, {2})};
  EXPECT_TRUE(same(collate({{output, rows}}),
                   Batch{{"categories", rows[1]},
                         {"instance_offsets", array_of<std::int64_t>({0, 0, 2}, {3})}}));
  output.offsets = "instance_counts";
  output.padded_instances = 3;
  EXPECT_TRUE(same(collate({{output, rows}}),
                   Batch{{"categories", array_of<std::int64_t>({-1, -1, -1, 4, 5, -1}, {2, 3})},
                         {"instance_counts", array_of<std::int64_t>({0, 2}, {2})}}));
}

TEST(Collating, NamesTheSamplesThatDoNotFitTogether) {
  const Output output{fields::array("x", DType::uint8, {})};
  EXPECT_TRUE(throws<Error>("sample 0 has the shape (1,) and sample 1 has (1, 1)", [&] {
    collate({{output, {array_of<std::uint8_t>({1}, {1}), array_of<std::uint8_t>({1}, {1, 1})}}});
  }));
}

}  // namespace
}  // namespace dlcache::test
