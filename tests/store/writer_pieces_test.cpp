// Values that come by rows, and columns that come with offsets.
#include <gtest/gtest.h>

#include <array>

#include "dlcache/dataset.hpp"
#include "dlcache/writer.hpp"
#include "support/folder.hpp"
#include "support/throws.hpp"
#include "support/values.hpp"

namespace dlcache::test {
namespace {

TEST(Writer, TakesAValueByRowsAndSurvivesItsSource) {
  const Folder folder;
  Random random{1};
  const Array image = noise(DType::uint8, {2000, 2000, 3}, random);
  std::int64_t readable = 1999;
  const auto read = [&](Slice rows, std::span<std::byte> out) {
    if (rows.stop > readable) {
      throw std::runtime_error("cut short");
    }
    const auto start = static_cast<std::size_t>(rows.start) * 6000;
    std::ranges::copy(bytes_in(image).subspan(start, out.size()), out.begin());
  };
  const RowSources sources = {{"image", {DType::uint8, image.shape, read}}};
  Field field = fields::image("image");
  field.tile = 100;
  Writer writer(folder / "cache", {field, fields::label("label")});
  const Sample rest = {{"label", label_of(4)}};
  EXPECT_TRUE(throws<std::runtime_error>("cut short",
                                         [&] { writer.add_streamed(view_of(rest), sources); }));
  readable = 2000;
  writer.add_streamed(view_of(rest), sources);
  writer.close();
  const Dataset dataset(folder / "cache");
  ASSERT_EQ(dataset.size(), 1);
  EXPECT_TRUE(same(dataset[0], {{"image", image}, {"label", label_of(4)}}));
}

TEST(Writer, CutsAJoinedColumnAtItsOffsets) {
  const Folder folder;
  Writer writer(folder / "cache", {fields::text("name")});
  const auto add = [&](const std::array<std::int64_t, 4>& offsets) {
    writer.add_batch(
        {{"name", ArrayView::text("abcde")}, {"name_offsets", ArrayView::of(offsets, {4})}});
  };
  using Offsets = std::array<std::int64_t, 4>;
  for (const Offsets wrong : {Offsets{1, 2, 2, 5}, Offsets{0, 9, 2, 5}, Offsets{0, 2, 2, 6}}) {
    EXPECT_TRUE(throws<std::invalid_argument>("\"name_offsets\" must start at 0, never decrease",
                                              [&] { add(wrong); }));
  }
  add({0, 2, 2, 5});
  writer.close();
  const Dataset dataset(folder / "cache");
  ASSERT_EQ(dataset.size(), 3);
  EXPECT_TRUE(same(dataset[1].at("name"), text_array("")));
  EXPECT_TRUE(same(dataset[2].at("name"), text_array("cde")));
}

}  // namespace
}  // namespace dlcache::test
