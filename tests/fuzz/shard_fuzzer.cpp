// An input is one byte, which picks a file of a small cache and whether a loader reads it too, and
// then that file's new content. Its checksums are made to agree.
#include "fuzz/reading.hpp"
#include "support/small_cache.hpp"

namespace dlcache::fuzz {
namespace {

struct Original {
  Path cache;
  Manifest manifest;
  FileRef file;
};

const std::vector<Original>& originals() {
  static const test::Folder folder;
  static const std::vector<Original> all = [] {
    std::vector<Original> found;
    for (const Codec codec : kAllCodecs) {
      const Path cache = folder / name_of(codec);
      test::write_small_cache(cache, codec);
      const Manifest manifest = test::manifest_of(cache);
      for (const FileRef& file : manifest.files()) {
        found.push_back({cache, manifest, file});
      }
    }
    return found;
  }();
  return all;
}

bool read_split(const Original& original, const FileRef& file) {
  constexpr std::int64_t kTotal = 100;
  return passes<Error>([&] {
    const Rows rows = Rows::of_split(original.cache, {test::kSmallCacheSamples, {}, file}, kTotal);
    for (std::int64_t i = 0; i < rows.size(); ++i) {
      expect(rows[i] > (i == 0 ? -1 : rows[i - 1]) && rows[i] < kTotal, "a split ascends");
    }
  });
}

bool read_shard(const Original& original, const FileRef& ref, bool with_loader) {
  const std::vector<Field>& fields = original.manifest.fields;
  Outcome outcome;
  if (!passes<Error>([&] {
        GroupCache groups;
        const ShardFile file(original.cache, ref, test::kSmallCacheSamples, fields, true, groups);
        outcome = read_rows(file, fields, test::kSmallCacheSamples);
        file.read_light_columns_ahead();
        file.check_padding();
      })) {
    return false;
  }
  if (with_loader && outcome.small) {
    Manifest manifest = original.manifest;
    if (ref.extension == FileRef::kPixels) {
      manifest.shards[0].pixels = ref;
    } else {
      manifest.shards[0].annotations = ref;
    }
    outcome.sound &= load(
        DatasetImpl::open(original.cache, write_manifest(manifest), {.cache = CacheMode::disk}, 0));
  }
  return outcome.sound;
}

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> all;
  for (std::size_t pick = 0; pick < 2 * originals().size(); ++pick) {
    const Original& original = originals()[pick / 2];
    all.push_back(static_cast<char>(pick) + test::read_file(original.file.in(original.cache)));
  }
  return all;
}

bool accepts(std::string_view input) {
  if (input.empty()) {
    return false;
  }
  const auto pick = static_cast<unsigned char>(input[0]);
  const Original& original = originals()[pick / 2 % originals().size()];
  const Path sound = original.file.in(original.cache);
  const std::string content = test::read_file(sound);
  const FileRef ref =
      test::write_sealed(original.cache, original.file.extension, std::string(input.substr(1)));
  const bool accepted = ref.extension == FileRef::kSplit ? read_split(original, ref)
                                                         : read_shard(original, ref, pick % 2 == 1);
  std::filesystem::remove(ref.in(original.cache));
  if (ref.checksum == original.file.checksum) {
    test::write_file(sound, content);
  }
  return accepted;
}

}  // namespace dlcache::fuzz
