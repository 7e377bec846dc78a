#include <gtest/gtest.h>

#include <algorithm>

#include "fuzz/fuzzer.hpp"
#include "support/folder.hpp"

namespace dlcache::fuzz {
namespace {

// A seed that is refused would leave all that lies behind the refusal untried.
TEST(Seeds, AreAcceptedAndLeftInTheWorkingDirectory) {
  const std::vector<std::string> all = seeds();
  ASSERT_FALSE(all.empty());
  for (std::size_t i = 0; i < all.size(); ++i) {
    EXPECT_TRUE(accepts(all[i])) << "seed " << i << ": " << last_refusal();
    test::write_file("./seed-" + std::to_string(i), all[i]);
  }
}

TEST(Seeds, AreNotAllAcceptedWhenCutInHalf) {
  EXPECT_FALSE(std::ranges::all_of(
      seeds(), [](std::string_view seed) { return accepts(seed.substr(0, seed.size() / 2)); }));
}

}  // namespace
}  // namespace dlcache::fuzz
