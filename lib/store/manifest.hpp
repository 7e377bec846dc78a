// The one file that says what a cache holds.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "dlcache/field.hpp"
#include "store/format.hpp"

namespace dlcache {

struct ShardRef {
  std::int64_t samples = 0;
  /// Absent when no field is an image.
  std::optional<FileRef> pixels;
  FileRef annotations;
};

/// Ascending sample numbers: ranges if there are few, and otherwise a file that lists each.
struct SplitRef {
  std::int64_t samples = 0;
  std::vector<Slice> ranges;
  std::optional<FileRef> list;
};

struct Manifest {
  /// A digest of the fields, classes, shards and splits. Set by `write_manifest`.
  std::string id;
  /// Each with its codec.
  std::vector<Field> fields;
  std::vector<std::string> classes;
  Json metadata = Json::object();
  /// What the compiler was asked to do and what it left out; empty from a Writer.
  Json build = Json::object();
  std::vector<ShardRef> shards;
  std::map<std::string, SplitRef> splits;

  [[nodiscard]] std::int64_t samples() const;
  [[nodiscard]] std::vector<FileRef> files() const;
  /// Of those.
  [[nodiscard]] std::uint64_t bytes() const;
};

std::string write_manifest(Manifest& manifest);

/// The text of a cache's manifest. Says what to do if `cache` is not one.
std::string read_manifest_text(const Path& cache);

/// Throws Error for a damaged manifest, or a version or feature that this release does not know.
Manifest parse_manifest(std::string_view text, const Path& cache);

/// Whether dlcache made this directory, even if its cache is damaged or was never finished.
bool is_cache_directory(const Path& path);

}  // namespace dlcache
