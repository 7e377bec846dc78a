#include <gtest/gtest.h>

#include <thread>

#include "base/thread_pool.hpp"
#include "dlcache/loader.hpp"
#include "support/small_cache.hpp"
#include "support/throws.hpp"

namespace dlcache::test {
namespace {

/// What the process holds, beside the pool's readers, which come as they are needed.
struct Holdings {
  int threads = 0;
  int descriptors = 0;
  int mapped_files = 0;

  bool operator==(const Holdings&) const = default;
};

std::ostream& operator<<(std::ostream& out, const Holdings& held) {
  return out << held.threads << " threads, " << held.descriptors << " descriptors, "
             << held.mapped_files << " mapped files";
}

int count_threads(std::string_view name) {
  int count = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string own;
    std::ifstream(task.path() / "comm") >> own;
    count += own.starts_with(name) ? 1 : 0;
  }
  return count;
}

int count_mappings(std::string_view words) {
  int count = 0;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    count += line.find(words) != std::string::npos ? 1 : 0;
  }
  return count;
}

Holdings holdings(const Path& folder) {
  const auto descriptors = std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  return {count_threads("") - count_threads("dlcache-reader"), static_cast<int>(descriptors),
          count_mappings(folder.native())};
}

/// Work that was dropped ends on its own threads, a moment later.
template <typename Test>
void wait_until(const Test& done) {
  for (int tries = 0; tries < 3000 && !done(); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

enum Fate : std::uint8_t { kUnused, kFinished, kAbandoned, kClosed, kFailed, kRefused, kFates };

void live_and_die(const Folder& folder, Fate fate, Random random) {
  const Dataset dataset(folder / (fate == kFailed ? "damaged" : "sound"),
                        {.cache = random.below(2) == 0 ? CacheMode::ram : CacheMode::disk});
  LoaderOptions options = {.num_workers = static_cast<int>(random.below(3)),
                           .persistent_workers = random.below(2) == 0};
  if (fate != kFailed && random.below(3) == 0) {
    options.sampler = samplers::BlockShuffle{1, 2};
  }
  if (fate == kRefused) {
    options.fields = {"absent"};
    EXPECT_TRUE(throws<std::invalid_argument>("absent", [&] { Loader(dataset, options); }));
    return;
  }
  Loader loader(dataset, options);
  if (fate == kUnused) {
    return;
  }
  loader.start_epoch();
  if (fate == kFailed) {
    EXPECT_TRUE(throws<Error>(R"(sample 0 ("0"))", [&] { loader.next(); }));
  }
  EXPECT_TRUE(loader.next().has_value());
  while (fate == kFinished && loader.next()) {
  }
  if (fate == kClosed) {
    loader.close();
  }
}

TEST(Loaders, LeaveNoThreadDescriptorOrMappingBehindHoweverTheyEnd) {
  const Folder folder;
  write_small_cache(folder / "sound", Codec::zstd);
  write_small_cache(folder / "damaged", Codec::zstd);
  const Path file = manifest_of(folder / "damaged").files()[0].in(folder / "damaged");
  write_file(file, read_file(file).replace(kChunkAlignment, 1, "!"));
  const JobQueue starts_the_workers(2);
  wait_until([&] { return count_threads("dlcache-holder") == 0; });
  const Holdings before = holdings(folder.path());
  const int mappings = count_mappings("");

  for (std::uint64_t i = 0; i < 1000; ++i) {
    live_and_die(folder, static_cast<Fate>(i % kFates), Random{i});
  }

  wait_until([&] { return holdings(folder.path()) == before; });
  EXPECT_EQ(holdings(folder.path()), before);
  EXPECT_LE(count_threads("dlcache-reader"), kMaxReaders);
  // Threads bring stacks and heaps, which stay for the next ones.
  EXPECT_LT(count_mappings(""), mappings + 160);
}

}  // namespace
}  // namespace dlcache::test
