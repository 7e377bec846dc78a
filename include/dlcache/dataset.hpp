// A Dataset reads a cache. It is immutable and cheap to copy. Any thread may use it, and so may a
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

/// How much of a dataset is kept in memory.
enum class CacheMode : std::uint8_t {
  /// Chooses `ram` if the data takes at most half of the available memory. Otherwise it chooses
  /// `disk`, with that half as the `ram_budget`.
  automatic,
  /// Reads the data into the page cache in the background. All processes share that one copy.
  ram,
  /// Reads only what batches need, ahead of their use, and bypasses the page cache.
  disk,
};

struct DatasetOptions {
  /// Names the split to read. std::nullopt selects every sample of the cache.
  std::optional<std::string> split = "train";
  CacheMode cache = CacheMode::automatic;
  /// Checks each chunk of raw pixels against its checksum when this dataset first uses it. False
  /// makes the first epoch faster, and lets damaged raw pixels through. Everything else is always
  /// checked, and a shard that is marked as damaged is always refused.
  bool verify = true;
  /// Keeps at most this many bytes in memory, in any mode. The rest is read as in `disk` mode.
  std::optional<std::uint64_t> ram_budget = std::nullopt;
  /// The samples of these splits follow those of `split`, which must then be set.
  std::vector<std::string> more_splits = {};
};

class DatasetImpl;

class Dataset {
 public:
  explicit Dataset(const std::filesystem::path& path, const DatasetOptions& options = {});

  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] const std::vector<Field>& fields() const;
  [[nodiscard]] const std::vector<std::string>& classes() const;
  /// Returns the names of all the cache's splits.
  [[nodiscard]] std::vector<std::string> splits() const;
  /// Returns the JSON object that the writer was given. A concatenation has the entries on which
  /// all its datasets agree.
  [[nodiscard]] std::string metadata() const;

  /// Returns the sample's key, or an empty string if it has none.
  [[nodiscard]] std::string key(std::int64_t index) const;

  /// Returns a copy of every field of the sample.
  [[nodiscard]] Sample operator[](std::int64_t index) const;

  /// Returns a copy of one field. `region` slices its first axes, and only the chunks that overlap
  /// it are read.
  [[nodiscard]] Array read(std::int64_t index, std::string_view field,
                           std::span<const Slice> region = {}) const;

  /// Returns the shape of one sample's value, without reading the value.
  [[nodiscard]] Shape shape(std::int64_t index, std::string_view field) const;

  /// Returns all samples' values of a field, stacked. The field must have no ragged axis.
  [[nodiscard]] Array column(std::string_view field) const;

  /// Returns a dataset of the given samples in the given order. Samples may repeat.
  [[nodiscard]] Dataset subset(std::span<const std::int64_t> rows) const;

 private:
  friend class DatasetImpl;
  explicit Dataset(std::shared_ptr<const DatasetImpl> impl);

  std::shared_ptr<const DatasetImpl> impl_;
};

struct ConcatOptions {
  /// Gives each dataset's share of the samples, in any unit. Datasets are repeated as far as the
  /// shares need, and a weight of 0 leaves one out. By default, every sample comes once.
  std::optional<std::vector<double>> weights = std::nullopt;
  /// Names the fields to keep. By default, all datasets must have the same ones.
  std::optional<std::vector<std::string>> fields = std::nullopt;
  /// Gives the joined classes, in order. By default they are those of the first dataset, followed
  /// by those that each further one adds.
  std::optional<std::vector<std::string>> classes = std::nullopt;
  /// Names the fields that hold classes, which are renumbered by name. An empty list keeps all
  /// stored numbers. By default they are the labels, or else the one mask or target that there is.
  std::optional<std::vector<std::string>> renumber = std::nullopt;
};

/// Returns a dataset with the samples of each of these in turn. It copies no data, and the caches
/// may have different codecs. Throws std::invalid_argument if the datasets do not suit each other.
[[nodiscard]] Dataset concat(const std::vector<Dataset>& datasets,
                             const ConcatOptions& options = {});

[[nodiscard]] inline Dataset operator+(const Dataset& first, const Dataset& second) {
  return concat({first, second});
}

}  // namespace dlcache
