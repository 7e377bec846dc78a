// Files that were damaged after they were written.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <optional>

#include "dataset/dataset_impl.hpp"
#include "dlcache/loader.hpp"
#include "store/verify.hpp"
#include "support/small_cache.hpp"
#include "support/throws.hpp"

namespace dlcache::test {
namespace {

struct Reader {
  const char* name;
  CacheMode mode;
  /// Unset, the dataset is read directly.
  std::optional<LoaderOptions> loader = std::nullopt;
};

const std::array kReaders = {
    Reader{"a dataset in RAM", CacheMode::ram}, Reader{"a dataset on disk", CacheMode::disk},
    Reader{"a loader in RAM", CacheMode::ram,
           LoaderOptions{.transforms = {transforms::RandomHorizontalFlip{1}}, .num_workers = 2}},
    Reader{"a loader on disk", CacheMode::disk, LoaderOptions{.num_workers = 2}},
    Reader{"a loader of blocks", CacheMode::disk,
           LoaderOptions{.sampler = samplers::BlockShuffle{2, 1}, .seed = 0, .num_workers = 0}}};

/// A sample with its key, or the message of the Error that came in its place.
using Result = std::variant<Sample, std::string>;

std::vector<Result> read_all(const Path& cache, const Reader& reader) {
  const Dataset dataset(cache, {"listed", reader.mode});
  std::optional<Loader> loader;
  if (reader.loader) {
    loader.emplace(dataset, *reader.loader).start_epoch();
  }
  std::vector<Result> results;
  for (std::int64_t i = 0; i < dataset.size(); ++i) {
    try {
      Sample sample = loader ? loader->next().value_or(Batch()) : dataset[i];
      sample["key"] = text_array(dataset.key(i));
      results.emplace_back(std::move(sample));
    } catch (const Error& error) {
      results.emplace_back(error.what());
    }
  }
  return results;
}

std::vector<DamagedFile> verify(const Path& path) {
  return verify_cache(std::make_shared<const Cache>(path, read_manifest_text(path), true), 0,
                      [](std::uint64_t /*bytes*/) {});
}

/// Damages one file of a small cache in many ways, for one reader after another.
class DamagedCache {
 public:
  DamagedCache(Codec codec, std::string_view extension) {
    write_small_cache(cache(), codec);
    for (const FileRef& ref : manifest_of(cache()).files()) {
      file_ = ref.extension == extension ? ref.in(cache()) : file_;
    }
    for (const Reader& reader : kReaders) {
      expected_.push_back(read_all(cache(), reader));
    }
  }

  /// Flips a bit of every `step`th byte, and at some of them cuts the file or zeroes it.
  void expect_noticed_throughout(std::size_t step) {
    const std::string sound = read_file(file_);
    for (std::size_t at = 0, count = 0; at < sound.size(); at += step, ++count) {
      std::string changed = sound;
      changed[at] = static_cast<char>(changed[at] ^ (1 << (count % 8)));
      ASSERT_TRUE(noticed(changed, count)) << "a bit was flipped at " << at;
      if (at < 20 || count % 8 == 0) {
        ASSERT_TRUE(noticed(sound.substr(0, at), count)) << "it was cut at " << at;
        // As a filesystem leaves a block that was never written.
        const std::size_t length = std::min<std::size_t>(512, sound.size() - at);
        changed.replace(at, length, length, '\0');
        ASSERT_TRUE(changed == sound || noticed(changed, count)) << "it is zero from " << at;
      }
    }
    EXPECT_TRUE(noticed(sound + '\n', 0)) << "it was extended";
    expect_absence_noticed();
    write_file(file_, sound);
    EXPECT_TRUE(verify(cache()).empty());
  }

 private:
  [[nodiscard]] const Path& cache() const { return folder_.path(); }

  void expect_absence_noticed() const {
    std::filesystem::remove(file_);
    EXPECT_TRUE(noticed(1)) << "it was removed";
    std::filesystem::create_directory(file_);
    EXPECT_TRUE(noticed(2)) << "it is a folder";
    std::filesystem::remove(file_);
    ASSERT_EQ(::mkfifo(file_.c_str(), 0600), 0);
    EXPECT_TRUE(noticed(3)) << "it is a pipe";
  }

  [[nodiscard]] testing::AssertionResult names_the_file(std::string_view message) const {
    const Path& named = file_.filename() == kManifestName ? cache() : file_;
    return testing::AssertionResult(message.find(named.native()) != std::string_view::npos)
           << message;
  }

  [[nodiscard]] testing::AssertionResult right_or_refused(const Result& result,
                                                          const Sample& expected) const {
    const auto* message = std::get_if<std::string>(&result);
    if (message == nullptr) {
      return testing::AssertionResult(same(std::get<Sample>(result), expected)) << "it is wrong";
    }
    const std::int64_t index = expected.contains("index")
                                   ? expected.at("index").values<std::int64_t>()[0]
                                   : expected.at("label").values<std::int64_t>()[0] + 1;
    // Damage to the annotations may reach the keys.
    if (file_.extension() == FileRef::kPixels &&
        !message->starts_with(fmt::format(R"(sample {0} ("{0}"): )", index))) {
      return testing::AssertionFailure() << "the key is missing: " << *message;
    }
    return names_the_file(*message);
  }

  /// Verifying must find the file, and each sample must be right or an Error that names it.
  [[nodiscard]] testing::AssertionResult noticed(std::size_t turn) const {
    const std::size_t reader = turn % kReaders.size();
    try {
      if (const auto damaged = verify(cache()); damaged.size() != 1 || damaged[0].path != file_) {
        return testing::AssertionFailure() << "verifying found " << damaged.size() << " files";
      }
    } catch (const Error& error) {
      if (file_.filename() != kManifestName) {
        return testing::AssertionFailure() << "verifying gave up: " << error.what();
      }
    }
    try {
      const auto results = read_all(cache(), kReaders.at(reader));
      for (std::size_t i = 0; i < expected_[reader].size(); ++i) {
        if (auto verdict = right_or_refused(results.at(i), std::get<Sample>(expected_[reader][i]));
            !verdict) {
          return verdict << ", in sample " << i << " of " << kReaders.at(reader).name;
        }
      }
      return testing::AssertionSuccess();
    } catch (const Error& error) {
      return names_the_file(error.what());
    }
  }

  [[nodiscard]] testing::AssertionResult noticed(std::string_view content, std::size_t turn) const {
    write_file(file_, content);
    return noticed(turn);
  }

  Folder folder_;
  Path file_ = folder_ / kManifestName;
  /// For each reader.
  std::vector<std::vector<Result>> expected_;
};

using PixelCorruption = testing::TestWithParam<Codec>;

INSTANTIATE_TEST_SUITE_P(Codecs, PixelCorruption, testing::ValuesIn(kAllCodecs),
                         [](const auto& codec) { return std::string(name_of(codec.param)); });

TEST_P(PixelCorruption, IsNoticedThroughoutTheFile) {
  DamagedCache(GetParam(), FileRef::kPixels).expect_noticed_throughout(7);
}

TEST(Corruption, IsNoticedThroughoutTheAnnotations) {
  for (const Codec codec : {Codec::raw, Codec::zstd}) {
    DamagedCache(codec, FileRef::kAnnotations).expect_noticed_throughout(11);
  }
}

TEST(Corruption, IsNoticedThroughoutASplitList) {
  DamagedCache(Codec::raw, FileRef::kSplit).expect_noticed_throughout(1);
}

TEST(Corruption, IsNoticedThroughoutTheManifest) {
  DamagedCache(Codec::jpeg, ".json").expect_noticed_throughout(3);
}

TEST_P(PixelCorruption, OfOneImageSparesTheOtherSamplesAndIsMendedByWritingAgain) {
  const Folder folder;
  write_small_cache(folder.path(), GetParam());
  const DatasetOptions options = {.cache = CacheMode::disk};
  const Sample first = Dataset(folder.path())[0];
  const Sample second = Dataset(folder.path())[1];
  const Path file = manifest_of(folder.path()).files()[0].in(folder.path());
  std::string content = read_file(file);
  content[kChunkAlignment] = static_cast<char>(~content[kChunkAlignment]);
  write_file(file, content);
  const Dataset dataset(folder.path(), options);
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_TRUE(throws<Error>(R"(sample 0 ("0"))", [&] { return dataset[0]; }));
  }
  EXPECT_TRUE(same(dataset[1], second));
  const auto damaged = verify(folder.path());
  ASSERT_EQ(damaged.size(), 1);
  ASSERT_EQ(damaged[0].count, 1);
  EXPECT_EQ(damaged[0].samples[0].key, "0");

  write_small_cache(folder.path(), GetParam());
  EXPECT_TRUE(same(dataset.read(0, "label"), first.at("label")));
  EXPECT_TRUE(same(Dataset(folder.path(), options)[0], first));
}

TEST(Corruption, OfAColumnNamesTheSample) {
  const Folder folder;
  write_small_cache(folder.path(), Codec::raw);
  const Path file = manifest_of(folder.path()).shards[0].annotations.in(folder.path());
  std::string content = read_file(file);
  const std::size_t labels = content.find(text_of(bytes_in(array_of<std::int64_t>({-1, 0}, {2}))));
  content.at(labels) = 0;
  write_file(file, content);
  EXPECT_TRUE(
      throws<Error>(R"(sample 0 ("0"))", [&] { return Dataset(folder.path()).column("label"); }));
}

TEST(Corruption, OfTheStorageUnderABlockNamesASample) {
  const Folder folder;
  Random random{0};
  Writer writer(folder / "cache", {fields::image("image")});
  writer.add(view_of({{"image", noise(DType::uint8, {256, 256, 3}, random)}}), "only");
  writer.close();
  const Dataset dataset(folder / "cache", {.cache = CacheMode::disk});
  // A page past the end of a file fails as one on a bad sector does.
  write_file(folder / "empty", "");
  const auto page = static_cast<std::size_t>(::getpagesize());
  const std::byte* second = &DatasetImpl::of(dataset)->cache->file(0, true).bytes()[page];
  ASSERT_EQ(::mmap(const_cast<std::byte*>(second), page, PROT_READ, MAP_SHARED | MAP_FIXED,
                   File::open_regular(folder / "empty").descriptor(), 0),
            second);
  // Each loader ends with later batches in the making, which must not touch the page either.
  for (int trial = 0; trial < 200; ++trial) {
    Loader loader(dataset, {.sampler = samplers::BlockShuffle{}, .num_workers = trial % 4});
    loader.set_epoch(trial % 3);
    ASSERT_TRUE(throws<Error>(R"(sample 0 ("only"), or another sample in its block: cannot read)",
                              [&] { loader.peek(); }));
    if (trial % 5 == 0) {
      loader.close();
    }
  }
}

TEST(Corruption, ThatPutsAnotherSoundFileInItsPlaceIsNoticed) {
  const Folder folder;
  std::vector<Path> files;
  for (const std::int64_t label : {1, 2}) {
    Writer writer(folder.path(), {fields::label("label")});
    writer.add(view_of({{"label", label_of(label)}}));
    writer.close();
    files.push_back(manifest_of(folder.path()).files()[0].in(folder.path()));
  }
  std::filesystem::rename(files[0], files[1]);
  EXPECT_TRUE(throws<Error>("fails its checksum", [&] { return Dataset(folder.path())[0]; }));
}

}  // namespace
}  // namespace dlcache::test
