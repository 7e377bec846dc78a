// Files that are wrong under sound checksums, as a faulty writer or a stranger might make them.
#include <gtest/gtest.h>

#include "dataset/dataset_impl.hpp"
#include "store/verify.hpp"
#include "support/small_cache.hpp"
#include "support/throws.hpp"

namespace dlcache::test {
namespace {

constexpr std::array<std::uint64_t, 6> kOddWords = {
    0, 1, 4096, std::uint64_t{1} << 40U, kLargeValue, UINT64_MAX};

/// Opens the cache with another file for the pixels or the annotations of its one shard.
Dataset open_with(const Path& cache, Manifest manifest, const FileRef& ref) {
  if (ref.extension == FileRef::kPixels) {
    manifest.shards[0].pixels = ref;
  } else {
    manifest.shards[0].annotations = ref;
  }
  return DatasetImpl::open(cache, write_manifest(manifest), {.cache = CacheMode::ram});
}

/// Reads what it can of the last sample, and returns how many values were refused.
int count_refusals(const Dataset& dataset) {
  const std::int64_t last = dataset.size() - 1;
  int refusals = 0;
  try {
    static_cast<void>(dataset.key(last));
  } catch (const Error&) {
    return 1;
  }
  for (const Field& field : dataset.fields()) {
    try {
      static_cast<void>(dataset.read(last, field.name));
    } catch (const Error&) {
      ++refusals;
    }
  }
  return refusals;
}

void expect_odd_words_harmless(Codec codec, std::size_t file) {
  const Folder folder;
  const Path& cache = folder.path();
  write_small_cache(cache, codec);
  const Manifest manifest = manifest_of(cache);
  const FileRef ref = manifest.files()[file];
  const std::string sound = read_file(ref.in(cache));
  int refusals = 0;
  for (std::size_t at = index_of(sound); at < sound.size(); at += 8) {
    for (const std::uint64_t word : kOddWords) {
      std::string changed = sound;
      set_word(changed, at, word);
      const FileRef forged = write_sealed(cache, ref.extension, changed);
      ASSERT_NO_THROW({
        refusals += count_refusals(open_with(cache, manifest, forged));
        find_damage(cache, manifest, {forged, kSmallCacheSamples}, [] {});
      }) << word
         << " at " << at;
    }
  }
  EXPECT_GT(refusals, 0);
}

TEST(Forgery, OfAnyWordOfAPixelIndexIsHarmless) {
  for (const Codec codec : kAllCodecs) {
    expect_odd_words_harmless(codec, 0);
  }
}

TEST(Forgery, OfAnyWordOfAnAnnotationIndexIsHarmless) {
  for (const Codec codec : {Codec::raw, Codec::zstd}) {
    expect_odd_words_harmless(codec, 1);
  }
}

TEST(Forgery, OfAHugeImageIsRefusedBeforeMemoryIsTakenForIt) {
  for (const Codec codec : kAllCodecs) {
    const Folder folder;
    Writer writer(folder.path(), {fields::image("image")}, {.codec = codec});
    Random random{0};
    writer.add(view_of({{"image", noise(DType::uint8, {11, 11, 3}, random)}}));
    writer.close();
    const Manifest manifest = manifest_of(folder.path());
    const FileRef ref = manifest.files()[0];
    std::string content = read_file(ref.in(folder.path()));
    // The image's sides, and its one chunk's.
    for (std::size_t at = index_of(content); at < content.size(); at += 8) {
      set_word(content, at, word_at(content, at) == 11 ? 1 << 23 : word_at(content, at));
    }
    const Dataset forged =
        open_with(folder.path(), manifest, write_sealed(folder.path(), ref.extension, content));
    EXPECT_TRUE(throws<Error>("larger than its file", [&] { return forged[0]; }));
  }
}

TEST(Forgery, IsNotSuspectedOfTheMostCompressibleValues) {
  const Folder folder;
  Field mask = fields::mask("mask");
  mask.tile = 4096;
  const Sample sample = {{"mask", array_of(std::vector<std::uint8_t>(1 << 24), {4096, 4096})}};
  Writer writer(folder.path(), {mask}, {.codec = Codec::zstd});
  writer.add(view_of(sample));
  writer.close();
  EXPECT_LT(manifest_of(folder.path()).files()[0].size, 1024);
  EXPECT_TRUE(same(Dataset(folder.path())[0], sample));
}

TEST(Forgery, OfASplitListIsRefused) {
  const Folder folder;
  write_small_cache(folder.path(), Codec::raw);
  Manifest manifest = manifest_of(folder.path());
  for (const std::vector<std::int64_t>& numbers :
       {std::vector<std::int64_t>{0, 1, 1}, {0, 2, 1}, {-1, 0, 1}, {0, 1, 3}, {0, 1}, {}}) {
    manifest.splits["listed"].list =
        write_sealed(folder.path(), FileRef::kSplit, split_file(numbers));
    write_file(folder / kManifestName, write_manifest(manifest));
    EXPECT_TRUE(throws<Error>("does not list", [&] { Dataset(folder.path(), {"listed"}); }));
  }
}

class ForgedManifest : public testing::Test {
 protected:
  ForgedManifest() { write_small_cache(cache, Codec::raw); }

  [[nodiscard]] testing::AssertionResult refused(const std::string& place, const Json& value,
                                                 std::string_view words) const {
    Json json = manifest_json(cache);
    json[Json::json_pointer(place)] = value;
    return throws<Error>(words, [&] { parse_manifest(sealed_manifest(json.dump()), cache); })
           << " with " << place << " = " << value.dump();
  }

  Folder folder;
  Path cache = folder / "cache";
};

TEST_F(ForgedManifest, CannotNameAFileOutsideItsDirectory) {
  const std::string digits(32, 'a');
  for (const std::string place :
       {"/shards/0/pixels", "/shards/0/annotations", "/splits/listed/list"}) {
    for (const std::string& name :
         {"../../" + digits, "../../" + digits.substr(6), "/" + digits.substr(1),
          (folder / digits).native(), fmt::format("{0}/../../../{0}", digits), digits + '\0',
          std::string("..\0", 3) + digits.substr(3), std::string()}) {
      EXPECT_TRUE(refused(place + "/checksum", name, "not 32 hexadecimal digits"));
    }
  }
}

TEST_F(ForgedManifest, IsRefusedForImpossibleValues) {
  for (const std::string place : {"/metadata", "/build", "/splits"}) {
    EXPECT_TRUE(refused(place, Json::array(), "must be an object"));
  }
  EXPECT_TRUE(refused("/shards/0/samples", 0, "number of samples is invalid"));
  EXPECT_TRUE(refused("/shards/0/samples", INT64_MAX, "number of samples is invalid"));
  EXPECT_TRUE(refused("/splits/train/samples", 4, "larger than the cache"));
  EXPECT_TRUE(refused("/splits/train/ranges/0", {1, 4}, "out of order"));
  EXPECT_TRUE(refused("/splits/train/ranges/0", {1, 2}, "do not add up"));
  EXPECT_TRUE(refused("/fields/0/codec", nullptr, "has no codec"));
  EXPECT_TRUE(refused("/fields/1/codec", "jpeg", "only uint8"));
  EXPECT_TRUE(refused("/fields/1/name", "image", "repeated"));
  EXPECT_TRUE(refused("/fields/8/shape", {1LL << 40, 1LL << 40}, "too large"));
}

TEST(Manifest, OfALaterReleaseIsRefusedByName) {
  const Folder folder;
  write_file(folder / kManifestName, R"({"dlcache_checksum": "", "version": 2})");
  EXPECT_TRUE(throws<Error>("format version 2", [&] { return Dataset(folder.path()); }));
  write_file(folder / kManifestName,
             R"({"dlcache_checksum": "", "version": 1, "features": ["x"]})");
  EXPECT_TRUE(throws<Error>(R"(does not support: "x")", [&] { return Dataset(folder.path()); }));
}

}  // namespace
}  // namespace dlcache::test
