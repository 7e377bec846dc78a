// Builds from a source that is not on any disk, and has fields that no layout declares.
#include "compiler/build.hpp"

#include <gtest/gtest.h>

#include "dlcache/dataset.hpp"
#include "sources/listing.hpp"
#include "support/folder.hpp"
#include "support/image_files.hpp"
#include "support/quiet_observer.hpp"
#include "support/throws.hpp"
#include "support/values.hpp"

namespace dlcache::test {
namespace {

class Building : public testing::Test {
 protected:
  Building() {
    for (int i = 0; i < 3; ++i) {
      container_.files[std::to_string(i)] = png_file(gradient_pixels(10 * i));
    }
    container_.files["mask"] = png_file(std::string(std::size_t{kFileWidth} * kFileHeight, 2));
  }

  /// Item i has i rows of "pairs", each of `pair_bytes`.
  Work build(Codec codec = Codec::raw, std::size_t pair_bytes = 2) {
    const auto scan = [&](const Path& /*path*/, const SourceOptions& /*options*/,
                          Observer& /*observer*/) {
      auto listing = std::make_unique<Listing>();
      listing->summary().fields.add(fields::array("pairs", DType::uint8, {kRagged, 2}));
      listing->summary().fields.add_mask(DType::uint8);
      for (std::size_t i = 0; i < 3; ++i) {
        SourceItem& item = listing->items.emplace_back();
        item.key = item.file = std::to_string(i);
        item.mask_file = "mask";
        item.container = &container_;
        item.splits = {"train"};
        item.values = {std::string(pair_bytes * i, 7)};
      }
      listing->finish();
      return listing;
    };
    BuildOptions options;
    options.codec = codec;
    options.jobs = 2;
    QuietObserver observer;
    return build_cache("memory", folder_.path(), options, observer, scan).work;
  }

  [[nodiscard]] std::string stored_pixels(std::int64_t index) const {
    return std::string(text_of(bytes_in(Dataset(folder_.path()).read(index, "image"))));
  }

  Folder folder_;
  MemoryContainer container_;
};

TEST_F(Building, StoresTheBytesAndTheFieldsThatTheSourceGives) {
  for (const Codec codec : {Codec::raw, Codec::zstd}) {
    EXPECT_EQ(build(codec).images_decoded, 3);
    const Dataset data(folder_.path());
    EXPECT_EQ(stored_pixels(2), gradient_pixels(20));
    EXPECT_EQ(data.read(1, "mask").values<std::uint8_t>().back(), 2);
    EXPECT_TRUE(same(data.read(2, "pairs"), array_of<std::uint8_t>({7, 7, 7, 7}, {2, 2})));
  }
}

TEST_F(Building, OpensNothingWhoseStampIsUnchanged) {
  build();
  container_.opened = 0;
  EXPECT_TRUE(build().unchanged);
  EXPECT_EQ(container_.opened, 0);

  container_.files["1"] = png_file(gradient_pixels(55));
  const Work work = build();
  EXPECT_EQ(work.images_decoded, 1);
  EXPECT_EQ(work.masks_decoded, 0);
  EXPECT_EQ(stored_pixels(1), gradient_pixels(55));
  EXPECT_EQ(stored_pixels(2), gradient_pixels(20));
}

TEST_F(Building, NamesAnItemWhoseBytesAreNoImageOrDoNotFillItsField) {
  EXPECT_TRUE(
      throws<Error>(R"("1": the field "pairs" has 3 bytes)", [&] { build(Codec::raw, 3); }));
  container_.files["2"] = "words";
  EXPECT_TRUE(throws<Error>(R"("2": it is not a JPEG)", [&] { build(); }));
}

}  // namespace
}  // namespace dlcache::test
