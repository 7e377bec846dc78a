#include "dataset/pipeline.hpp"

#include <gtest/gtest.h>

#include "batch/planned_batch.hpp"
#include "dlcache/views.hpp"
#include "support/folder.hpp"
#include "support/marked_cache.hpp"
#include "support/throws.hpp"
#include "transforms/catalog.hpp"

namespace dlcache::test {
namespace {

using Steps = std::vector<Transform>;

Transform views_of(const std::vector<Steps>& views) {
  transforms::MultiView all;
  for (const Steps& steps : views) {
    all.transforms.emplace_back(transforms::Compose{steps});
  }
  return all;
}

class Planning : public testing::Test {
 protected:
  /// Plans the first three samples.
  BatchPlan plan(Steps steps, const std::vector<std::string>& fields = {"image", "boxes", "text"}) {
    std::ranges::for_each(steps, check_transform);
    const auto request = [](std::size_t i) {
      return SampleRequest{static_cast<std::int64_t>(i), Random{i},
                           [](Random /*random*/) { return 5; }};
    };
    pipeline_ = std::make_unique<Pipeline>(DatasetImpl::of(data_), fields, steps, false);
    return pipeline_->plan(3, request, nullptr);
  }

  Batch render(BatchPlan batch) {
    const BatchFormat format;
    PlannedBatch planned(pipeline_->outputs(), batch.samples(), 1,
                         BatchMemory(format, std::make_shared<BufferPool>()),
                         pipeline_->pairs_samples());
    planned.render(0, batch.samples().size());
    return planned.finish().host;
  }

  Folder folder_;
  Dataset data_ = marked_cache(folder_.path());
  std::unique_ptr<Pipeline> pipeline_;
};

TEST_F(Planning, GivesOnePassOfPlainOperationsForAUsualRecipe) {
  BatchPlan batch =
      plan({transforms::RandomResizedCrop{{16}}, transforms::ColorJitter{.brightness = {0.5, 0.5}},
            transforms::RandomHorizontalFlip{1}, transforms::CenterCrop{{8}}});
  const ImagePass& pass = batch.samples()[0].branches[0].images[0].last_pass();
  EXPECT_TRUE(pass.separable && !pass.separable->source.earlier);
  EXPECT_EQ(pass.height, 8);
  ASSERT_EQ(pass.ops.size(), 1);
  EXPECT_EQ(std::get<ops::ScaleLevels>(pass.ops[0].op).gain, 0.5F);
  EXPECT_EQ(pass.ops[0].transform, "ColorJitter");
}

TEST_F(Planning, EndsThePassBeforeACropThatWouldChangeABlur) {
  BatchPlan batch = plan({transforms::GaussianBlur{{3}}, transforms::CenterCrop{{8}}});
  const ImagePass& pass = batch.samples()[0].branches[0].images[0].last_pass();
  const ImagePass* earlier = pass.separable ? pass.separable->source.earlier.get() : nullptr;
  ASSERT_NE(earlier, nullptr);
  EXPECT_TRUE(pass.ops.empty());
  EXPECT_TRUE(std::holds_alternative<ops::SeparableBlur>(earlier->ops.at(0).op));
}

TEST_F(Planning, RefusesACropThatIsEmptyOrLeavesTheImage) {
  BatchPlan batch = plan({});
  BranchPlan& branch = batch.samples()[0].branches[0];
  EXPECT_TRUE(throws<Error>("cannot crop", [&] { branch.crop(12, 12, 0, 8); }));
  EXPECT_TRUE(throws<Error>("cannot crop", [&] { branch.crop(0, 30, 8, 8); }));
  EXPECT_TRUE(throws<Error>("cannot crop", [&] { branch.crop(-1, 0, 8, 8); }));
}

TEST_F(Planning, GivesEachViewWhatItsTransformsWouldGiveAlone) {
  const std::vector<Steps> views = {{transforms::CenterCrop{{20}}},
                                    {transforms::Resize{{12, 16}}, transforms::PadInstances{2}}};
  Batch expected = render(plan({}, {"text"}));
  for (int number = 0; const Steps& steps : views) {
    for (const auto& [name, array] : render(plan(steps, {"image", "boxes"}))) {
      expected[name == "index" ? name : name + "." + std::to_string(number)] = array;
    }
    ++number;
  }
  EXPECT_TRUE(same(render(plan({views_of(views)})), expected));
  EXPECT_EQ(expected.at("boxes.1").shape, (Shape{3, 2, 4}));
}

TEST_F(Planning, DrawsForEachViewIndependently) {
  const Steps crop = {transforms::RandomResizedCrop{{16}}};
  const Batch batch = render(plan({views_of({crop, crop, crop})}));
  EXPECT_FALSE(same(batch.at("image.0"), batch.at("image.1")));
  EXPECT_FALSE(same(batch.at("image.1"), batch.at("image.2")));
}

TEST_F(Planning, LetsTwoMixedSamplesReadOneResultOfEach) {
  BatchPlan batch = plan({transforms::RandomResizedCrop{{16}}, transforms::MixBatch()}, {"image"});
  const ImagePass& first = batch.samples()[0].branches[0].images[0].last_pass();
  const ImagePass& last = batch.samples()[2].branches[0].images[0].last_pass();
  const ImagePass* own = last.separable ? last.separable->source.earlier.get() : nullptr;
  ASSERT_EQ(std::get<ops::Blend>(first.ops.at(0).op).other.get(), own);
  EXPECT_TRUE(own != nullptr && own->is_shared);
}

TEST_F(Planning, PaintsUnclippedNoiseInsideItsImage) {
  const Batch batch =
      render(plan({transforms::ToDtype{.scale = true},
                   transforms::RandomErasing{.p = 1, .value = std::nullopt, .count = {4}}}));
  EXPECT_LT(std::ranges::min(batch.at("image").values<float>()), -1);
}

TEST_F(Planning, LetsAStepChangeAWholeBatchBeforeItIsRendered) {
  const Steps mosaic = {transforms::Mosaic{{64}}, transforms::PadInstances{1}};
  EXPECT_TRUE(throws<Error>("sample 0: the sample has", [&] { plan(mosaic); }));

  const Array images =
      render(plan({transforms::RandomRotate90{{0, 1}}, transforms::PadBatch{32}})).at("image");
  EXPECT_EQ(images.shape, (Shape{3, 3, 32, 32}));
  EXPECT_EQ(std::ranges::count(images.values<std::uint8_t>(), 0), 3 * 3 * 8 * 32);
}

TEST_F(Planning, ReadsAViewAsTheRegionOfTheSampleBeneath) {
  const Dataset windows = make_view(data_, views::Windows{{12, 16}});
  EXPECT_TRUE(same(windows.read(7, "image"),
                   data_.read(1, "image", std::array{Slice{12, 24}, Slice{16, 32}})));
  EXPECT_TRUE(same(windows.read(4, "boxes"), array_of<float>({5, 6, 13, 12}, {1, 4})));
  const Dataset clips = make_view(data_, views::Clips{.length = 2});
  EXPECT_TRUE(
      same(clips.column("frame"), array_of<std::int64_t>({0, 1, 1, 2, 3, 4, 4, 5}, {4, 2})));
}

}  // namespace
}  // namespace dlcache::test
