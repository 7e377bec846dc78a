#include "dlcache/writer.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <atomic>
#include <cmath>
#include <csignal>
#include <optional>
#include <thread>

#include "dlcache/dataset.hpp"
#include "dlcache/error.hpp"
#include "support/every_kind.hpp"
#include "support/folder.hpp"
#include "support/throws.hpp"

namespace dlcache::test {
namespace {

namespace fs = std::filesystem;

Writer start(const fs::path& path, std::int64_t sample, WriterOptions options = {}) {
  Writer writer(path, every_kind(), std::move(options));
  writer.add(view_of(sample_of_every_kind(sample)));
  return writer;
}

bool holds(const Dataset& dataset, std::int64_t sample) {
  return dataset.size() == 1 && same(dataset[0], sample_of_every_kind(sample));
}

/// Leaves the cache unread until a sample is asked for.
Dataset open(const fs::path& path) { return Dataset(path, {.cache = CacheMode::disk}); }

testing::AssertionResult refused(std::string_view words, const std::function<void()>& body) {
  return throws<std::invalid_argument>(words, body);
}

TEST(Writer, PublishesNothingBeforeItCommits) {
  const Folder folder;
  Writer writer = start(folder / "cache", 1);
  EXPECT_TRUE(throws<Error>("no manifest.json", [&] { open(folder / "cache"); }));
  writer.close();
  EXPECT_TRUE(holds(open(folder / "cache"), 1));
  EXPECT_TRUE(refused("closed", [&] { writer.close(); }));
}

TEST(Writer, LeavesTheDirectoryAsItWasWhenAbandoned) {
  const Folder folder;
  fs::create_directory(folder / "empty");
  start(folder / "cache", 1).close();
  const auto before = snapshot(folder.path());
  for (const char* name : {"new", "new/", "empty", "cache"}) {
    start(folder / name, 2);
    ASSERT_TRUE(snapshot(folder.path()) == before) << name;
  }
}

TEST(Writer, RemovesFinishedShardsWhenAbandoned) {
  const Folder folder;
  const Array rows = array_of(std::vector<std::int8_t>(300000), {300000});
  {
    Writer writer(folder.path(), {fields::array("x", DType::int8, {})});
    writer.add_batch(view_of({{"x", rows}}));
    ASSERT_EQ(snapshot(folder / "shards").size(), 2);
  }
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST(Writer, LeavesAnOpenDatasetItsVersion) {
  const Folder folder;
  start(folder.path(), 1).close();
  const Dataset old = open(folder.path());
  Writer writer = start(folder.path(), 2);
  EXPECT_TRUE(holds(open(folder.path()), 1));
  writer.close();
  EXPECT_TRUE(holds(old, 1));
  EXPECT_TRUE(holds(open(folder.path()), 2));
}

TEST(Writer, PrunesOnlyTheShardsOfEarlierVersions) {
  const Folder folder;
  start(folder.path(), 1).close();
  write_file(folder / "shards/notes.pixels", "mine");
  start(folder.path(), 2).close();
  EXPECT_EQ(snapshot(folder / "shards").size(), 5);
  start(folder.path(), 2, {.prune = true}).close();
  EXPECT_EQ(snapshot(folder / "shards").size(), 3);
  EXPECT_EQ(read_file(folder / "shards/notes.pixels"), "mine");
  EXPECT_TRUE(holds(open(folder.path()), 2));
}

TEST(Writer, ReplacesNothingWithoutSamples) {
  const Folder folder;
  start(folder.path(), 1).close();
  const auto before = snapshot(folder.path());
  EXPECT_TRUE(throws<Error>("no samples were added",
                            [&] { Writer(folder.path(), every_kind(), {.prune = true}).close(); }));
  EXPECT_TRUE(snapshot(folder.path()) == before);
}

TEST(Writer, RefusesAPlaceThatHoldsSomethingElse) {
  const Folder folder;
  write_file(folder / "site/manifest.json", "{}");
  write_file(folder / "file", "");
  const auto before = snapshot(folder.path());
  for (const char* name : {"site", "file", "."}) {
    EXPECT_TRUE(throws<Error>("is not a cache", [&] { start(folder / name, 1); })) << name;
  }
  EXPECT_TRUE(throws<Error>("cannot create", [&] { start(folder / "file/cache", 1); }));
  EXPECT_TRUE(snapshot(folder.path()) == before);
}

TEST(Writer, WaitsForAnotherToCommitOrGiveUp) {
  for (const bool commits : {true, false}) {
    const Folder folder;
    std::optional first = start(folder / "cache", 1);
    std::atomic<bool> waiting = false;
    std::jthread second(
        [&] { start(folder / "cache", 2, {.on_wait = [&] { waiting = true; }}).close(); });
    while (!waiting) {
      std::this_thread::yield();
    }
    if (commits) {
      first->close();
    }
    first.reset();
    second.join();
    EXPECT_TRUE(holds(open(folder / "cache"), 2));
  }
}

TEST(Writer, CanStopWaitingAndNeverWaitsForItsOwnThread) {
  const Folder folder;
  Writer first = start(folder.path(), 1);
  EXPECT_TRUE(throws<Error>("already has a writer", [&] { start(folder.path(), 2); }));
  std::jthread([&] {
    EXPECT_TRUE(throws<std::runtime_error>("enough", [&] {
      start(folder.path(), 2, {.on_wait = [] { throw std::runtime_error("enough"); }});
    }));
  }).join();
  first.close();
  EXPECT_TRUE(holds(open(folder.path()), 1));
}

TEST(Writer, StartsWhileOthersAreAbandoningTheSamePlace) {
  const Folder folder;
  const auto contend = [&] {
    struct Busy : std::exception {};
    for (int round = 0; round < 500; ++round) {
      try {
        const Writer writer(folder / "cache", {fields::label("x")},
                            {.on_wait = [] { throw Busy(); }});
      } catch (const Busy&) {
        std::this_thread::yield();
      } catch (const Error& error) {
        FAIL() << error.what();
      }
    }
  };
  const std::array threads = {std::jthread(contend), std::jthread(contend), std::jthread(contend)};
}

TEST(Writer, StaysUsableAfterRefusingSamples) {
  const Folder folder;
  Random random{9};
  const auto polygon = [](float instance) { return array_of<float>({0, 0, instance, 0}, {1, 4}); };
  const std::vector<std::pair<std::string, Array>> wrong = {
      {"image", noise(DType::uint8, {3, 4, 5}, random)},
      {"image", noise(DType::uint8, {0, 4, 3}, random)},
      {"image", noise(DType::uint16, {4, 4, 3}, random)},
      {"fixed", noise(DType::float16, Shape(9, 1), random)},
      {"boxes", noise(DType::float32, {2, 4}, random)},
      {"boxes", array_of<float>({3, 0, 2, 1}, {1, 4})},
      {"boxes", array_of<float>({0, 3, 1, 2}, {1, 4})},
      {"boxes", array_of<float>({0, 0, NAN, 1}, {1, 4})},
      {"boxes", array_of<float>({0, 0, 1, INFINITY}, {1, 4})},
      {"label", label_of(2)},
      {"label", label_of(-2)},
      {"polygons", polygon(1)},
      {"polygons", polygon(0.5)},
      {"extra", label_of(0)}};
  Writer writer(folder.path(), every_kind(), {.classes = {"cat", "dog"}});
  const Sample good = sample_of_every_kind(1);
  for (const auto& change : wrong) {
    Sample sample = good;
    sample[change.first] = change.second;
    EXPECT_TRUE(refused(change.first, [&] { writer.add(view_of(sample)); }));
  }
  for (const Shape& shape : {Shape{1}, {-1}, {INT64_MAX}}) {
    SampleView view = view_of(good);
    view["bytes"].shape = shape;
    EXPECT_TRUE(refused(R"(sample 0 ("k"): field "bytes")", [&] { writer.add(view, "k"); }));
  }
  EXPECT_TRUE(refused("is missing", [&] { writer.add({}); }));
  EXPECT_TRUE(refused("split", [&] { writer.add(view_of(good), {}, {""}); }));
  EXPECT_TRUE(refused("UTF-8", [&] { writer.add(view_of(good), {}, {"caf\xe9"}); }));
  writer.add(view_of(good));
  writer.close();
  EXPECT_TRUE(holds(open(folder.path()), 1));
}

TEST(Writer, AddsAllOfABatchOrNoneOfIt) {
  const Folder folder;
  Writer writer(folder.path(), {fields::label("a"), fields::label("b")});
  const Array good = array_of<std::int64_t>({1, 2}, {2});
  const Array none = array_of<std::int64_t>({}, {0});
  const auto add = [&](const Array& a, const Array& b, const std::vector<std::string>& keys = {}) {
    writer.add_batch(view_of({{"a", a}, {"b", b}}), keys);
  };
  EXPECT_TRUE(refused("sample 1", [&] { add(good, array_of<std::int64_t>({1, -5}, {2})); }));
  EXPECT_TRUE(refused("has 0 rows", [&] { add(good, none); }));
  EXPECT_TRUE(refused("not a single number", [&] { add(label_of(1), label_of(1)); }));
  EXPECT_TRUE(refused("1 key for 2 rows", [&] { add(good, good, {"k"}); }));
  add(none, none);
  add(good, good);
  writer.close();
  EXPECT_TRUE(same(open(folder.path()).column("b"), good));
}

TEST(Writer, RefusesWrongFieldsAndOptionsBeforeTouchingTheDisk) {
  const Folder folder;
  const std::vector<std::pair<std::string, std::vector<Field>>> wrong = {
      {"at least one field", {}},
      {"repeated", {fields::label("x"), fields::text("x")}},
      {"reserved", {fields::label("index")}},
      {"reserved", {fields::label("x_offsets"), fields::text("x")}},
      {"UTF-8", {fields::label("caf\xe9")}},
      {"images must be", {fields::image("x", DType::float64)}},
      {"channels", {fields::image("x", DType::uint8, 0)}},
      {"masks must be", {fields::mask("x", DType::float32)}},
      {"this kind of field", {{"x", Kind::boxes, DType::float32, {kRagged, 5}, true}}},
      {"Store float32", {fields::array("x", DType::bfloat16, {})}},
      {"eight axes", {fields::array("x", DType::int8, Shape(9, 1))}},
      {"negative", {fields::array("x", DType::int8, {-2})}},
      {"too large", {fields::array("x", DType::int8, {INT32_MAX, kRagged, INT32_MAX})}},
      {"must be ragged", {fields::array("x", DType::int8, {2}, true)}}};
  for (const auto& schema : wrong) {
    EXPECT_TRUE(refused(schema.first, [&] { return Writer(folder / "cache", schema.second); }))
        << schema.first;
  }
  EXPECT_TRUE(refused("an object", [&] { start(folder / "cache", 1, {.metadata = "[]"}); }));
  EXPECT_TRUE(refused("UTF-8", [&] { start(folder / "cache", 1, {.classes = {"a", "\xff"}}); }));
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST(WriterDeathTest, LeavesTheOldVersionAndNoLockWhenKilled) {
  const Folder folder;
  start(folder.path(), 1).close();
  const auto before = snapshot(folder.path());
  const auto die_writing = [&] {
    const Writer writer = start(folder.path(), 2);
    std::_Exit(0);
  };
  EXPECT_EXIT(die_writing(), testing::ExitedWithCode(0), "");
  EXPECT_FALSE(snapshot(folder.path()) == before);
  EXPECT_TRUE(holds(open(folder.path()), 1));
  start(folder.path(), 1).close();
  EXPECT_TRUE(snapshot(folder.path()) == before);
}

TEST(WriterDeathTest, CannotBeUsedOrSpoiltByAForkedChild) {
  const Folder folder;
  std::optional writer = start(folder.path(), 1);
  const auto child = [&] {
    const bool stopped = throws<std::invalid_argument>("forked", [&] { writer->close(); });
    writer.reset();
    std::_Exit(stopped ? 0 : 1);
  };
  EXPECT_EXIT(child(), testing::ExitedWithCode(0), "");
  writer->close();
  EXPECT_TRUE(holds(open(folder.path()), 1));
}

TEST(WriterDeathTest, PublishesNothingAfterAFailedWrite) {
  const Folder folder;
  const auto run_out_of_room = [&] {
    const rlimit limit{4096, 4096};
    ::setrlimit(RLIMIT_FSIZE, &limit);
    static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
    Writer writer(folder.path(), {fields::bytes("x")});
    const std::string value(3000000, 'x');
    return throws<Error>("cannot write", [&] { writer.add({{"x", ArrayView::text(value)}}); }) &&
           throws<Error>("an earlier write", [&] { writer.close(); });
  };
  EXPECT_EXIT(std::_Exit(run_out_of_room() ? 0 : 1), testing::ExitedWithCode(0), "");
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

}  // namespace
}  // namespace dlcache::test
