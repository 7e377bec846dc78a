#include "store/manifest.hpp"

#include <algorithm>
#include <array>

#include "base/arrays.hpp"
#include "store/parts.hpp"
#include "store/schema.hpp"

namespace dlcache {
namespace {

constexpr std::uint64_t kMaxManifestBytes = std::uint64_t{1} << 30U;

/// The first line is this, the digest of all later lines, and kFirstLineEnd.
constexpr std::string_view kFirstLineStart = R"({"dlcache_checksum": ")";
constexpr std::string_view kFirstLineEnd = "\",\n";
constexpr std::size_t kFirstLineBytes = kFirstLineStart.size() + 32 + kFirstLineEnd.size();

/// Named by a cache that has a field of the kind `target`.
constexpr std::string_view kTargetFeature = "target";
/// Named by a cache that has a field of the kind `dense`.
constexpr std::string_view kDenseFeature = "dense";
/// Named by a cache that has a field with the codec `packed`.
constexpr std::string_view kPackedFeature = "packed";

std::string with_checksum(std::string_view rest) {
  return fmt::format("{}{}{}{}", kFirstLineStart, digest(bytes_of(rest)), kFirstLineEnd, rest);
}

Json to_json(const FileRef& file) { return {{"checksum", file.checksum}, {"size", file.size}}; }

void require(bool holds, std::string_view what) {
  if (!holds) {
    reject("{}", what);
  }
}

template <typename T>
T member(const Json& object, const char* name) {
  T value = {};
  JsonMembers(object, "an object").required(name, value);
  return value;
}

Json object_member(const Json& object, const char* name) {
  auto value = member<Json>(object, name);
  if (!value.is_object()) {
    throw WrongType(name, "an object", value);
  }
  return value;
}

FileRef parse_file(const Json& json, std::string_view extension) {
  FileRef file{extension, member<std::string>(json, "checksum"),
               member<std::uint64_t>(json, "size")};
  require(is_digest(file.checksum), "a file's checksum is not 32 hexadecimal digits");
  return file;
}

SplitRef parse_split(const Json& json, std::int64_t total) {
  SplitRef split;
  split.samples = member<std::int64_t>(json, "samples");
  require(split.samples >= 0 && split.samples <= total, "a split is larger than the cache");
  if (json.contains("list")) {
    split.list = parse_file(json["list"], FileRef::kSplit);
    return split;
  }
  std::int64_t counted = 0;
  std::int64_t end = 0;
  for (const auto& [start, stop] :
       member<std::vector<std::array<std::int64_t, 2>>>(json, "ranges")) {
    require(end <= start && start < stop && stop <= total, "a split's ranges are out of order");
    split.ranges.push_back({start, stop});
    counted += stop - start;
    end = stop;
  }
  require(counted == split.samples, "a split's ranges do not add up to its number of samples");
  return split;
}

Manifest parse_content(const Json& json) {
  Manifest manifest;
  manifest.id = member<std::string>(json, "id");
  require(is_digest(manifest.id), "the id is not 32 hexadecimal digits");
  manifest.classes = member<std::vector<std::string>>(json, "classes");
  manifest.metadata = object_member(json, "metadata");
  manifest.build = object_member(json, "build");
  bool has_images = false;
  for (const Json& entry : member<std::vector<Json>>(json, "fields")) {
    const Field& field = manifest.fields.emplace_back(field_from_json(entry));
    require(field.codec.has_value(), "a field has no codec");
    has_images |= field.kind == Kind::image;
  }
  check_fields(manifest.fields);
  std::int64_t total = 0;
  for (const Json& entry : member<std::vector<Json>>(json, "shards")) {
    ShardRef& shard = manifest.shards.emplace_back();
    shard.samples = member<std::int64_t>(entry, "samples");
    require(shard.samples > 0 && shard.samples < kMaxBytes - total,
            "a shard's number of samples is invalid");
    total += shard.samples;
    shard.annotations = parse_file(member<Json>(entry, "annotations"), FileRef::kAnnotations);
    if (has_images) {
      shard.pixels = parse_file(member<Json>(entry, "pixels"), FileRef::kPixels);
    }
  }
  const Json splits = object_member(json, "splits");
  for (const auto& split : splits.items()) {
    manifest.splits[split.key()] = parse_split(split.value(), total);
  }
  return manifest;
}

}  // namespace

std::int64_t Manifest::samples() const {
  std::int64_t total = 0;
  for (const ShardRef& shard : shards) {
    total += shard.samples;
  }
  return total;
}

std::uint64_t Manifest::bytes() const {
  std::uint64_t sum = 0;
  for (const FileRef& file : files()) {
    sum += file.size;
  }
  return sum;
}

std::vector<FileRef> Manifest::files() const {
  std::vector<FileRef> all;
  for (const ShardRef& shard : shards) {
    if (shard.pixels) {
      all.push_back(*shard.pixels);
    }
    all.push_back(shard.annotations);
  }
  for (const auto& [name, split] : splits) {
    if (split.list) {
      all.push_back(*split.list);
    }
  }
  return all;
}

std::string write_manifest(Manifest& manifest) {
  Json json = {
      {"classes", manifest.classes}, {"shards", Json::array()}, {"splits", Json::object()}};
  for (const Field& field : manifest.fields) {
    json["fields"].push_back(field_to_json(field));
  }
  for (const ShardRef& shard : manifest.shards) {
    Json& entry = json["shards"].emplace_back();
    entry = {{"samples", shard.samples}, {"annotations", to_json(shard.annotations)}};
    if (shard.pixels) {
      entry["pixels"] = to_json(*shard.pixels);
    }
  }
  for (const auto& [name, split] : manifest.splits) {
    Json& entry = json["splits"][name];
    entry["samples"] = split.samples;
    if (split.list) {
      entry["list"] = to_json(*split.list);
    }
    for (const Slice& range : split.ranges) {
      entry["ranges"].push_back({range.start, range.stop});
    }
  }
  manifest.id = digest(bytes_of(dump_json(json)));
  json["id"] = manifest.id;
  json["version"] = kFormatVersion;
  json["features"] = Json::array();
  if (std::ranges::count(manifest.fields, Kind::target, &Field::kind) > 0) {
    json["features"].push_back(kTargetFeature);
  }
  if (std::ranges::count(manifest.fields, Kind::dense, &Field::kind) > 0) {
    json["features"].push_back(kDenseFeature);
  }
  if (std::ranges::count(manifest.fields, Codec::packed, &Field::codec) > 0) {
    json["features"].push_back(kPackedFeature);
  }
  json["metadata"] = manifest.metadata;
  json["build"] = manifest.build;
  return with_checksum(dump_json(json, 1).substr(2) + "\n");  // Without the line "{".
}

std::string read_manifest_text(const Path& cache) {
  std::error_code error;
  if (!std::filesystem::exists(cache / kManifestName, error) &&
      error != std::errc::permission_denied) {
    if (const std::vector<BuildPart> parts = pending_parts(cache); !parts.empty()) {
      fail(
          "{} is not a cache yet: it contains only the build parts {}. When all parts are built "
          "({} in total), run `dlcache merge` on it",
          quote(cache.native()), name_parts(parts), parts.back().count);
    }
    fail("{} {}. To create a cache, run `dlcache build SOURCE CACHE`", quote(cache.native()),
         std::filesystem::exists(cache, error) ? "is not a cache: it has no manifest.json"
                                               : "does not exist, so there is no cache to open");
  }
  return File::open_regular(cache / kManifestName).read_all(kMaxManifestBytes);
}

Manifest parse_manifest(std::string_view text, const Path& cache) {
  try {
    // The metadata may be nested as deep as any JSON, and lies one level down.
    const Json json = parse_json(text, "it", kMaxJsonDepth + 1);
    require(json.contains("dlcache_checksum"), "it is not a dlcache manifest");
    if (const auto version = member<std::uint64_t>(json, "version"); version != kFormatVersion) {
      fail(
          "{} has format version {}, but this release of dlcache reads version {}. Upgrade dlcache",
          quote(cache.native()), version, kFormatVersion);
    }
    auto features = member<std::vector<std::string>>(json, "features");
    std::erase(features, kTargetFeature);
    std::erase(features, kDenseFeature);
    std::erase(features, kPackedFeature);
    if (!features.empty()) {
      fail("{} needs features that this release of dlcache does not support: {}. Upgrade dlcache",
           quote(cache.native()), quote_all(features));
    }
    require(text.size() > kFirstLineBytes && text == with_checksum(text.substr(kFirstLineBytes)),
            "it fails its checksum, so it was corrupted or edited");
    return parse_content(json);
  } catch (const std::invalid_argument& error) {
    fail_damaged(cache / kManifestName, error.what());
  }
}

bool is_cache_directory(const Path& path) {
  std::error_code error;
  if (std::filesystem::exists(path / kLockName, error)) {
    return true;
  }
  if (!std::filesystem::is_regular_file(path / kManifestName, error)) {
    return false;
  }
  std::array<std::byte, kFirstLineStart.size()> start = {};
  const std::size_t count = File::open_regular(path / kManifestName).read_at(0, start);
  return text_of(start).substr(0, count) == kFirstLineStart;
}

}  // namespace dlcache
