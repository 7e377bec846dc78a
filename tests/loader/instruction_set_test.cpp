#include "dlcache/loader.hpp"
#include "dlcache/writer.hpp"
#include "support/folder.hpp"
#include "support/simd_test.hpp"
#include "support/values.hpp"

namespace dlcache::test {
namespace {

TEST(InstructionSets, GiveTheSameBytesWithAvx2AndAvx512) {
  if (std::ranges::count(hwy::SupportedAndGeneratedTargets(), HWY_AVX3_DL) == 0) {
    GTEST_SKIP() << "this processor has no AVX-512";
  }
  const Folder folder;
  Random random{3};
  Writer writer(folder.path(), {fields::image("image")});
  for (int i = 0; i < 32; ++i) {
    const Shape shape = {4 + random.below(400), 4 + random.below(400), 3};
    writer.add(view_of({{"image", noise(DType::uint8, shape, random)}}));
  }
  writer.close();

  // 32 images of 224 px are enough to be streamed.
  for (const std::int64_t size : {7, 15, 50, 224}) {
    const transforms::RandomResizedCrop crop{{size}};
    const std::vector<std::vector<Transform>> recipes = {
        {crop},
        {crop, transforms::RandomHorizontalFlip{}, transforms::RandomHSV{},
         transforms::ColorJitter{{0.4}, {0.4}, {0.4}, {0.1}}, transforms::RandomEqualize{},
         transforms::GaussianNoise{}}};
    for (const auto& steps : recipes) {
      const auto draw = [&](std::int64_t target) {
        choose_target(target);
        Loader loader(Dataset(folder.path()), {.batch_size = 32,
                                               .seed = 5,
                                               .transforms = steps,
                                               .memory_format = MemoryFormat::channels_last,
                                               .num_workers = 0});
        loader.start_epoch();
        return loader.next().value_or(Batch{});
      };
      EXPECT_TRUE(same(draw(HWY_AVX2).at("image"), draw(HWY_AVX3_DL).at("image")))
          << size << " px, " << steps.size() << " steps";
    }
  }
  choose_target(0);
}

}  // namespace
}  // namespace dlcache::test
