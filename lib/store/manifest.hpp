// A Manifest is the parsed manifest.json, the one file that says what a cache holds.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "dlcache/field.hpp"
#include "store/format.hpp"

namespace dlcache {

/// One shard's sample count and files.
struct ShardRef {
  std::int64_t samples = 0;
  /// This is unset if no field is an image.
  std::optional<FileRef> pixels;
  FileRef annotations;
};

/// A split's sample numbers, in ascending order. They are stored as `ranges` if there are few
/// ranges, and otherwise in a file that lists each number.
struct SplitRef {
  std::int64_t samples = 0;
  std::vector<Slice> ranges;
  std::optional<FileRef> list;
};

struct Manifest {
  /// `write_manifest` sets this to a digest of the fields, classes, shards and splits.
  std::string id;
  /// Every field has its codec set.
  std::vector<Field> fields;
  std::vector<std::string> classes;
  Json metadata = Json::object();
  /// Records what the compiler was asked to do and what it left out. A Writer leaves it empty.
  Json build = Json::object();
  std::vector<ShardRef> shards;
  std::map<std::string, SplitRef> splits;

  [[nodiscard]] std::int64_t samples() const;
  [[nodiscard]] std::vector<FileRef> files() const;
  /// Returns the total size of `files()`.
  [[nodiscard]] std::uint64_t bytes() const;
};

std::string write_manifest(Manifest& manifest);

/// Returns the text of a cache's manifest. If `cache` is not one, throws an Error with advice.
std::string read_manifest_text(const Path& cache);

/// Throws Error for a damaged manifest, or a version or feature that this release does not know.
Manifest parse_manifest(std::string_view text, const Path& cache);

/// Returns whether dlcache made this directory, even if its cache is damaged or unfinished.
bool is_cache_directory(const Path& path);

}  // namespace dlcache
