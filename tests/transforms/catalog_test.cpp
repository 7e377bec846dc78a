// Runs every transform in the table, so that the sanitizers see each. The Python tests compare
// their pixels with torchvision's and OpenCV's.
#include "transforms/catalog.hpp"

#include <gtest/gtest.h>

#include "dlcache/loader.hpp"
#include "support/folder.hpp"
#include "support/marked_cache.hpp"
#include "support/throws.hpp"

namespace dlcache::test {
namespace {

/// Returns each transform with its defaults, and with these values for parameters that have none.
std::vector<Json> every_transform() {
  const Json required = {{"size", 20},
                         {"min_size", 20},
                         {"max_size", 24},
                         {"target_size", 24},
                         {"sizes", {20}},
                         {"border_size", 2},
                         {"threshold", 128},
                         {"format", "xywh"},
                         {"instances", std::vector(kMarkedSamples, 0)},
                         {"padding", 2},
                         {"degrees", 20},
                         {"count", 4},
                         {"kernel_size", 3},
                         {"dtype", "float32"},
                         {"mean", 0.0},
                         {"std", 1.0},
                         {"transforms", {{{"name", "RandomRotate90"}}}}};
  std::vector<Json> all;
  for (const Json& described : describe_transforms()) {
    Json& transform = all.emplace_back(Json{{"name", described[0]}});
    for (const Json& parameter : described[2]) {
      const std::string name = parameter[0];
      if (parameter[2] == true) {
        transform[name] = required.value(name, described[3][name]);
      } else if (name == "p") {
        transform[name] = 1;
      } else if (name == "mask_fill") {
        transform[name] = 0;
      }
    }
  }
  return all;
}

Batch first_batch(const Dataset& data, const Json& described, std::vector<std::string> fields,
                  int workers) {
  std::vector<Transform> steps = {transform_from_json(described), transforms::Resize{{32, 32}}};
  if (auto* callback = std::get_if<transforms::Callback>(steps.data())) {
    callback->function = [](const Sample& sample, std::int64_t, std::uint64_t) { return sample; };
  } else if (described["name"] == "PadBatch") {
    std::swap(steps[0], steps[1]);
  } else if (described["name"] == "Normalize") {
    steps.insert(steps.begin(), transforms::ToDtype{});
  }
  if (described["name"] == "RandomBoxJitter") {
    std::erase(fields, "polygons");
  }
  return Loader(data, {.batch_size = kMarkedSamples,
                       .seed = 3,
                       .transforms = steps,
                       .fields = std::move(fields),
                       .num_workers = workers})
      .peek();
}

TEST(Catalog, ReadsBackEveryTransformThatItWrites) {
  ASSERT_EQ(every_transform().size(), std::variant_size_v<Transform>);
  for (std::size_t index = 0; const Json& described : every_transform()) {
    const Transform transform = transform_from_json(described);
    const Json written = transform_to_json(transform);
    EXPECT_EQ(transform.index(), index++);
    EXPECT_EQ(transform_to_json(transform_from_json(written)), written);
  }
}

TEST(Catalog, NamesTheTransformInAWrongParameter) {
  for (Json described : every_transform()) {
    described["colour"] = 1;
    EXPECT_TRUE(throws<std::invalid_argument>(described["name"].get<std::string>() + ": ",
                                              [&] { transform_from_json(described); }));
  }
}

TEST(Catalog, GivesTheSameBatchOnAnyThreadWithEveryTransform) {
  const Folder folder;
  const Dataset data = marked_cache(folder.path());
  const std::vector<std::string> fields = {"image", "label", "boxes", "keypoints", "polygons"};
  for (const Json& described : every_transform()) {
    EXPECT_TRUE(
        same(first_batch(data, described, fields, 0), first_batch(data, described, fields, 2)))
        << described;
  }
}

TEST(Catalog, KeepsEachVisibleKeypointOnItsMaskWithEveryTransform) {
  const Folder folder;
  const Dataset data = marked_cache(folder.path());
  int checked = 0;
  for (const Json& described : every_transform()) {
    // Blending takes no masks, a patch's edge may cross a point, and the others rename arrays.
    if (const Json& name = described["name"]; name == "MixUp" || name == "MixBatch" ||
                                              name == "MultiView" || name == "PadInstances" ||
                                              name == "CutMix") {
      continue;
    }
    const Batch batch =
        first_batch(data, described, {"image", "mask", "boxes", "keypoints", "polygons"}, 0);
    const auto offsets = batch.at("instance_offsets").values<std::int64_t>();
    const auto points = batch.at("keypoints").values<float>();
    for (std::size_t i = 0; i < points.size(); i += 3) {
      const auto sample =
          std::ranges::upper_bound(offsets, static_cast<std::int64_t>(i / 3)) - offsets.begin() - 1;
      const auto x = static_cast<std::int64_t>(points[i]);
      const auto y = static_cast<std::int64_t>(points[i + 1]);
      if (points[i + 2] > 0 && x < 32 && y < 32) {
        ++checked;
        EXPECT_EQ(
            batch.at("mask")
                .values<std::uint8_t>()[static_cast<std::size_t>((((sample * 32) + y) * 32) + x)],
            1)
            << described;
      }
    }
  }
  EXPECT_GT(checked, 150);
}

TEST(Catalog, RunsEveryOperationOfThePoliciesAndOfColorJitter) {
  const Folder folder;
  const Dataset data = marked_cache(folder.path());
  const Batch plain = first_batch(data, {{"name", "Compose"}}, {"image"}, 0);
  for (const Json& described :
       {Json{{"name", "RandAugment"}, {"num_ops", 30}},
        Json{{"name", "TimmRandAugment"}, {"num_layers", 40}},
        Json{{"name", "RandomErasing"}, {"p", 1}, {"value", "random"}, {"count", 3}},
        Json{{"name", "ColorJitter"},
             {"brightness", 0.5},
             {"contrast", 0.5},
             {"saturation", 0.5},
             {"hue", 0.2}}}) {
    const Batch batch = first_batch(data, described, {"image"}, 0);
    EXPECT_FALSE(same(batch, plain));
    EXPECT_TRUE(same(batch, first_batch(data, described, {"image"}, 2)));
  }
}

}  // namespace
}  // namespace dlcache::test
