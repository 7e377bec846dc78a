// Reads a cache. A Dataset is immutable and cheap to copy; any thread may use it, and so may a
// forked child. It keeps reading the version of the cache that it opened, even after a rebuild.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dlcache/array.hpp"
#include "dlcache/field.hpp"

namespace dlcache {

enum class CacheMode : std::uint8_t {
  /// `ram` if the data takes at most half of the available memory, and otherwise `disk` with that
  /// half
  /// as its budget.
  automatic,
  /// Reads the data into the page cache in the background: one copy for all processes.
  ram,
  /// Reads only what batches need, ahead of their use and past the page cache.
  disk,
};

struct DatasetOptions {
  /// std::nullopt selects every sample of the cache.
  std::optional<std::string> split = "train";
  CacheMode cache = CacheMode::automatic;
  /// Checks each chunk of raw pixels against its checksum when this dataset first uses it. False
  /// makes the first epoch faster, and lets damaged raw pixels through. Everything else is always
  /// checked, and a shard that is marked as damaged is always refused.
  bool verify = true;
  /// Holds at most this many bytes as `ram` does, whatever the mode, and reads the rest as `disk`.
  std::optional<std::uint64_t> ram_budget = std::nullopt;
};

class DatasetImpl;

class Dataset {
 public:
  explicit Dataset(const std::filesystem::path& path, const DatasetOptions& options = {});

  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] const std::vector<Field>& fields() const;
  [[nodiscard]] const std::vector<std::string>& classes() const;
  /// The names of all the cache's splits.
  [[nodiscard]] std::vector<std::string> splits() const;
  /// The JSON object that the writer was given.
  [[nodiscard]] std::string metadata() const;

  /// Empty if the sample has none.
  [[nodiscard]] std::string key(std::int64_t index) const;

  /// A copy of every field.
  [[nodiscard]] Sample operator[](std::int64_t index) const;

  /// A copy of one field. `region` limits its first axes, and only the chunks in it are read.
  [[nodiscard]] Array read(std::int64_t index, std::string_view field,
                           std::span<const Slice> region = {}) const;

  /// The shape of one sample's value, without reading it.
  [[nodiscard]] Shape shape(std::int64_t index, std::string_view field) const;

  /// Every sample's value of a field that has no ragged axis, stacked.
  [[nodiscard]] Array column(std::string_view field) const;

  /// The given samples in the given order; they may repeat.
  [[nodiscard]] Dataset subset(std::span<const std::int64_t> rows) const;

 private:
  friend class DatasetImpl;
  explicit Dataset(std::shared_ptr<const DatasetImpl> impl);

  std::shared_ptr<const DatasetImpl> impl_;
};

}  // namespace dlcache
