#include "store/reads.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/arrays.hpp"
#include "base/random.hpp"
#include "dlcache/error.hpp"
#include "support/folder.hpp"

namespace dlcache::test {
namespace {

constexpr std::int64_t kSize = 10'000'123;

class Reading : public testing::Test {
 protected:
  Reading() : content_(kSize, '\0') {
    std::ranges::generate(content_, [this] { return static_cast<char>(random_.bits()); });
    write_file(path_, content_);
  }

  Folder folder_;
  Path path_ = folder_ / "shard";
  Random random_{5};
  std::string content_;
};

TEST_F(Reading, FindsEveryRangeThatWasWantedWhateverIsHeld) {
  for (int trial = 0; trial < 12; ++trial) {
    Pages pages(path_, static_cast<std::uint64_t>(trial % 3) * kSize / 2);
    if (trial % 4 == 0) {
      pages.load_more();
    }
    Reads reads;
    std::vector<Slice> ranges = {{kSize - 5, kSize}};
    for (int i = 0; i < 20; ++i) {
      const std::int64_t start = random_.below(kSize);
      ranges.push_back({start, std::min(start + random_.below(1 << random_.below(24)), kSize)});
    }
    for (const Slice range : ranges) {
      reads.want(pages, range);
    }
    reads.run_all(trial % 2 == 0 ? allocate : Reads::Allocate());
    for (const Slice range : ranges) {
      const auto size = static_cast<std::size_t>(range.size());
      ASSERT_TRUE(text_of({reads.find(pages, range), size}) ==
                  std::string_view(content_).substr(static_cast<std::size_t>(range.start), size));
    }
  }
}

TEST_F(Reading, ReportsAFileThatWasCutShortOnlyForWhatIsMissing) {
  Pages pages(path_, 0);
  std::filesystem::resize_file(path_, kSize / 2);
  Reads reads;
  reads.want(pages, {0, 100});
  reads.want(pages, {kSize - 100, kSize});
  reads.run_all(allocate);
  EXPECT_EQ(text_of({reads.find(pages, {0, 100}), 100}), content_.substr(0, 100));
  EXPECT_THROW(static_cast<void>(reads.find(pages, {kSize - 100, kSize})), Error);
}

}  // namespace
}  // namespace dlcache::test
