// An input is a manifest without its checksum, which is added. The files that the seeds name exist.
#include "fuzz/reading.hpp"
#include "support/small_cache.hpp"

namespace dlcache::fuzz {
namespace {

const Path& cache() {
  static const test::Folder folder;
  return folder.path();
}

void check_manifest(Manifest manifest) {
  for (const FileRef& file : manifest.files()) {
    expect(file.in(cache()).lexically_normal().parent_path() == cache() / kShardFolder,
           "every file is in the shard folder");
  }
  expect(manifest.metadata.is_object() && manifest.build.is_object(), "these two are objects");
  const std::string text = write_manifest(manifest);
  Manifest again = parse_manifest(text, cache());
  expect(write_manifest(again) == text, "a manifest is read as it was written");
}

bool read_cache(const std::string& text) {
  // With none of the samples held, no thread reads them meanwhile.
  const Dataset dataset = DatasetImpl::open(cache(), text, {std::nullopt, CacheMode::disk}, 0);
  const Cache& opened = *DatasetImpl::of(dataset)->cache;
  const Manifest& manifest = opened.manifest();
  for (const auto& [name, split] : manifest.splits) {
    const Rows rows = Rows::of_split(cache(), split, manifest.samples());
    expect(rows.size() == 0 || (rows[0] >= 0 && rows[rows.size() - 1] < dataset.size()),
           "a split has only the cache's samples");
  }
  Outcome all;
  for (std::size_t shard = 0; shard < manifest.shards.size(); ++shard) {
    for (const bool pixels : {false, true}) {
      const Outcome outcome = read_rows(opened.file(shard, pixels && manifest.shards[shard].pixels),
                                        manifest.fields, manifest.shards[shard].samples);
      all = {all.sound && outcome.sound, all.small && outcome.small};
    }
  }
  return all.small && load(dataset) && all.sound;
}

const std::vector<std::string>& originals() {
  static const std::vector<std::string> all = [] {
    std::vector<std::string> texts;
    for (const Codec codec : kAllCodecs) {
      test::write_small_cache(cache(), codec);
      Json json = test::manifest_json(cache());
      texts.push_back(json.dump());
      // The first eight fields make a cache too, which is quicker to read.
      json["fields"].erase(json["fields"].begin() + 8, json["fields"].end());
      json["shards"].push_back(Json(json["shards"][0]));
      json["splits"]["ends"] = {{"samples", 3}, {"ranges", {{0, 1}, {4, 6}}}};
      texts.push_back(json.dump());
    }
    return texts;
  }();
  return all;
}

}  // namespace

std::vector<std::string> seeds() { return originals(); }

bool accepts(std::string_view input) {
  originals();
  const std::string text = test::sealed_manifest(input);
  Manifest manifest;
  if (!passes<Error>([&] { manifest = parse_manifest(text, cache()); })) {
    return false;
  }
  check_manifest(std::move(manifest));
  bool sound = false;
  return passes<Error>([&] { sound = read_cache(text); }) && sound;
}

}  // namespace dlcache::fuzz
