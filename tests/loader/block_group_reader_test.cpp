#include "loader/block_group_reader.hpp"

#include <gtest/gtest.h>

#include "dlcache/writer.hpp"
#include "support/folder.hpp"
#include "support/throws.hpp"
#include "support/values.hpp"

namespace dlcache::test {
namespace {

/// Four groups of four samples, in batches of two.
std::shared_ptr<const ResolvedConfig> blocks_on_disk(const Path& path) {
  Random random{0};
  Writer writer(path, {fields::image("image")});
  for (int i = 0; i < 16; ++i) {
    writer.add(view_of({{"image", noise(DType::uint8, {8, 8, 3}, random)}}));
  }
  writer.close();
  const Dataset dataset(path, {.cache = CacheMode::disk});
  LoaderOptions options = {.batch_size = 2, .sampler = samplers::BlockShuffle{2, 2}};
  auto order = std::make_shared<const Order>(take_order(options), dataset.size());
  resolve_options(options, dataset);
  return std::make_shared<const ResolvedConfig>(dataset, std::move(order), std::move(options),
                                                Collation::by_workers);
}

TEST(BlockGroupReader, DoesNotCountAnAbandonedWindowAsRead) {
  const Folder folder;
  const auto bytes = std::make_shared<std::atomic<std::uint64_t>>(0);
  BlockGroupJob group(blocks_on_disk(folder.path()), {0, 0}, {}, bytes);
  group.abandon();
  EXPECT_TRUE(throws<Error>("no longer needed", [&] { group.finish(); }));
  EXPECT_FALSE(group.is_read());
  EXPECT_EQ(*bytes, 0);
}

TEST(BlockGroupReader, KeepsTheWindowsOfEveryExpectedBatchAndNoOthers) {
  const Folder folder;
  BlockGroupReader reader(blocks_on_disk(folder.path()));
  // After `set_epoch`, the next epoch may be any.
  const std::vector<BatchRequest> batches = {{5, {14, 16}}, {0, {0, 2}}, {9, {6, 10}}};
  reader.advance_to(batches);
  const BlockGroups earlier = reader.covering(batches[1]);
  const BlockGroups later = reader.covering(batches[2]);
  ASSERT_EQ(later.size(), 2);

  reader.advance_to(batches);
  EXPECT_EQ(reader.covering(batches[1]), earlier);
  EXPECT_EQ(reader.covering(batches[2]), later);
  for (const auto& group : {earlier[0], later[0], later[1]}) {
    group->finish();
    EXPECT_TRUE(group->is_read());
  }

  reader.advance_to(std::span(batches).first(2));
  EXPECT_EQ(reader.covering(batches[1]), earlier);
  EXPECT_NE(reader.covering(batches[2])[0], later[0]);
}

}  // namespace
}  // namespace dlcache::test
