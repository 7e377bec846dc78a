#include <gtest/gtest.h>

#include "dlcache/dataset.hpp"
#include "dlcache/loader.hpp"
#include "dlcache/writer.hpp"
#include "support/folder.hpp"
#include "support/throws.hpp"
#include "support/values.hpp"

namespace dlcache::test {
namespace {

/// It has one sample of each class, which is also in a split of that class's name.
Dataset one_of_each(const std::filesystem::path& path, const std::vector<std::string>& classes) {
  Writer writer(path, {fields::label("label")}, {.classes = classes});
  for (std::int64_t label = 0; const std::string& name : classes) {
    writer.add(view_of({{"label", label_of(label++)}}), name, {"train", name});
  }
  writer.close();
  return Dataset(path);
}

bool has_labels(const Dataset& dataset, const std::vector<std::int64_t>& labels) {
  Loader loader(dataset, {.batch_size = dataset.size()});
  loader.start_epoch();
  const Array expected = array_of(labels, {std::ssize(labels)});
  return same(dataset.column("label"), expected) &&
         same(loader.next().value_or(Batch()).at("label"), expected);
}

TEST(Concatenation, JoinsClassesByNameAndOutlivesItsParts) {
  const Folder folder;
  const Dataset sum =
      one_of_each(folder / "a", {"cat", "dog"}) + one_of_each(folder / "b", {"ant", "cat"});
  EXPECT_EQ(sum.classes(), (std::vector<std::string>{"cat", "dog", "ant"}));
  EXPECT_TRUE(has_labels(sum, {0, 1, 2, 0}));
  EXPECT_EQ(sum.key(2), "ant");
  EXPECT_TRUE(has_labels(concat({sum}, {.classes = {{"ant", "cat", "dog"}}}), {1, 2, 0, 1}));
}

TEST(Concatenation, WeightsRepeatTheSmallerShare) {
  const Folder folder;
  const Dataset blend =
      concat({one_of_each(folder / "a", {"cat", "dog"}), one_of_each(folder / "b", {"ant"})},
             {.weights = {{1, 1}}});
  EXPECT_TRUE(has_labels(blend, {0, 1, 2, 2}));
}

TEST(Concatenation, MoreSplitsFollowTheFirst) {
  const Folder folder;
  one_of_each(folder.path(), {"ant", "cat", "dog"});
  EXPECT_TRUE(has_labels(Dataset(folder.path(), {.split = "dog", .more_splits = {"ant"}}), {2, 0}));
  EXPECT_TRUE(throws<std::invalid_argument>("only if split is set", [&] {
    const Dataset dataset(folder.path(), {.split = std::nullopt, .more_splits = {"ant"}});
  }));
}

}  // namespace
}  // namespace dlcache::test
