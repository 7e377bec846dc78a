#include "store/advice.hpp"

#include <gtest/gtest.h>

namespace dlcache::test {
namespace {

TEST(Advice, KeepsTheRecordedOptionsWhenItChangesTheCodec) {
  Manifest manifest;
  manifest.build = Json::object();
  EXPECT_EQ(recode_advice("/data/my cache", manifest, Codec::raw), "");
  manifest.build = {{"source", "/data/photos"},
                    {"options", {{"short_side", 256}, {"codec", "jpeg"}, {"quality", 80}}}};
  EXPECT_EQ(recode_advice("/data/my cache", manifest, Codec::zstd),
            " To rebuild it with zstd, run: dlcache build /data/photos '/data/my cache' "
            "--codec zstd --short-side 256");
}

}  // namespace
}  // namespace dlcache::test
