#include "sources/records/webdataset_info.hpp"

#include <map>

#include "base/json.hpp"
#include "sources/archives/archive.hpp"
#include "sources/escape.hpp"
#include "sources/paths.hpp"
#include "sources/records/shard_pattern.hpp"
#include "sources/splits.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

constexpr std::uint64_t kMaxInfoBytes = 64'000'000;

/// Returns an empty string if the path names no split.
std::string split_of_shard(const Path& shard, const Path& folder) {
  const std::string name = shard.filename();
  for (const auto& split : {split_in_path(shard.lexically_relative(folder)), split_in_name(name),
                            other_split_in_name(name)}) {
    if (split) {
      return *split;
    }
  }
  return {};
}

/// Returns "extra" for "extra-000.tar", and for "extra/000.tar".
std::string own_name_of(const Path& shard) {
  std::string name = archive_stem(shard.filename().native()).value_or("");
  name.erase(name.find_last_not_of("0123456789-_.") + 1);
  return as_utf8(name.empty() ? shard.parent_path().filename().native() : name);
}

Json read_info(const Path& file) try {
  return parse_json(read_text(file, kMaxInfoBytes), "it");
} catch (const std::invalid_argument& error) {
  fail("cannot read {}: {}", quote(file.native()), error.what());
}

std::map<Path, ShardInfo> read_timm_info(const Path& file) try {
  std::map<Path, ShardInfo> shards;
  const Json info = read_info(file);
  for (const auto& split : info.at("splits").items()) {
    const Json& names = split.value().at("filenames");
    const Json lengths = split.value().value("shard_lengths", Json::array());
    const Json alt_label = split.value().value("alt_label", Json());
    std::vector<Path> paths;
    if (names.is_string()) {
      paths = expand_shard_pattern(file.parent_path() / names.get<std::string>());
    }
    for (const Json& name : names.is_string() ? Json::array() : names) {
      paths.push_back(file.parent_path() / name.get<std::string>());
    }
    for (std::size_t i = 0; i < paths.size(); ++i) {
      ShardInfo shard{
          paths[i].lexically_normal(), usual_split(split.key()).value_or(split.key()), {}, {}};
      if (i < lengths.size()) {
        shard.length = lengths[i].get<std::int64_t>();
      }
      if (alt_label.is_string() && !alt_label.get<std::string>().empty()) {
        shard.alt_label = alt_label.get<std::string>();
      }
      // A split with other labels may list the shards of a plain one again.
      if (const auto [known, is_new] = shards.try_emplace(shard.path, shard);
          !is_new && known->second.alt_label && !shard.alt_label) {
        known->second = shard;
      }
    }
  }
  return shards;
} catch (const Json::exception& error) {
  fail("{} does not list the shards of each split in the form that timm uses: {}",
       quote(file.native()), quote(error.what()));
}

}  // namespace

std::optional<Path> find_timm_info(const Path& folder) {
  for (const char* name : {"_info.json", "info.json"}) {
    if (Path file = folder / name;
        is_file(file) && read_start(file).find("\"filenames\"") != std::string::npos) {
      return file;
    }
  }
  return std::nullopt;
}

std::vector<ShardInfo> describe_shards(const Path& folder, std::span<const Path> shards,
                                       bool is_whole) {
  const std::optional<Path> info = find_timm_info(folder);
  if (!info && is_file(folder / "_info.json")) {
    // Valid JSON is another program's. Anything else may be timm's, cut short before its splits.
    read_info(folder / "_info.json");
  }
  const std::map<Path, ShardInfo> listed =
      info ? read_timm_info(*info) : std::map<Path, ShardInfo>();
  for (const auto& [path, shard] : listed) {
    if (info && is_whole && !may_exist(path)) {
      fail(
          "{} lists the shard {}, which is missing. To compile only some of the shards, pass a "
          "pattern that matches them as SOURCE",
          quote(info->native()), quote(path.filename().native()));
    }
  }
  std::vector<ShardInfo> described;
  for (const Path& shard : shards) {
    const auto found = listed.find(shard);
    described.push_back(found != listed.end()
                            ? found->second
                            : ShardInfo{shard, split_of_shard(shard, folder), {}, {}});
  }
  // Beside shards that say "train", others are splits of their own.
  const bool has_train = std::ranges::count(described, "train", &ShardInfo::split) > 0;
  for (ShardInfo& shard : described) {
    if (shard.split.empty()) {
      shard.split = has_train ? own_name_of(shard.path) : "train";
    }
  }
  return described;
}

}  // namespace dlcache
