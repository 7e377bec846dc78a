#include "batch/buffer_pool.hpp"

#include <gtest/gtest.h>

namespace dlcache::test {
namespace {

constexpr std::size_t kPooledBytes = std::size_t{1} << 20U;

/// Returns a pool with one idle buffer, which had the use 1 and starts with a 7.
std::shared_ptr<BufferPool> pool_with_marked_buffer() {
  auto pool = std::make_shared<BufferPool>();
  pool->keep(4);
  *pool->take(kPooledBytes, 1) = std::byte{7};
  return pool;
}

TEST(Pooling, GrowsTheBufferOfAnArrayWhoseSizeVaries) {
  const auto grown = pool_with_marked_buffer()->take(3 * kPooledBytes, 1);
  EXPECT_EQ(*grown, std::byte{7});
  EXPECT_EQ(grown.get()[(3 * kPooledBytes) - 1], std::byte{0});
  EXPECT_EQ(*pool_with_marked_buffer()->take(kPooledBytes / 4, 1), std::byte{7});
}

TEST(Pooling, GivesAnotherArrayOnlyABufferOfAboutItsSize) {
  EXPECT_EQ(*pool_with_marked_buffer()->take(kPooledBytes, 2), std::byte{7});
  EXPECT_EQ(*pool_with_marked_buffer()->take(3 * kPooledBytes, 2), std::byte{0});
  EXPECT_EQ(*pool_with_marked_buffer()->take(kPooledBytes / 4, 2), std::byte{0});
}

}  // namespace
}  // namespace dlcache::test
