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
  /// `disk`, and sets `ram_budget` to half of the available memory.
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
  /// Checks each chunk of raw pixels against its checksum when this dataset first uses it. With
  /// false, the first epoch is faster, but damage to raw pixels goes unnoticed. All other data is
  /// always checked, and a shard that is marked as damaged always causes an error.
  bool verify = true;
  /// Keeps at most this many bytes in memory, in any mode. The rest is read as in `disk` mode.
  std::optional<std::uint64_t> ram_budget = std::nullopt;
  /// Names further splits, whose samples follow those of `split`. `split` must then be set.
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
  /// Returns the JSON object that was passed to the writer. For a concatenation, it has only the
  /// entries that are the same in all the datasets.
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
  /// The relative weight of each dataset in the result. Datasets are repeated as often as necessary
  /// to reach these proportions, and a weight of 0 excludes one. By default, every sample appears
  /// once.
  std::optional<std::vector<double>> weights = std::nullopt;
  /// Names the fields to keep. By default, all datasets must have the same ones.
  std::optional<std::vector<std::string>> fields = std::nullopt;
  /// The class names of the result, in order. By default they are the first dataset's, followed by
  /// any new names from each later dataset.
  std::optional<std::vector<std::string>> classes = std::nullopt;
  /// Names the fields that hold class numbers, which are renumbered so that equal names get equal
  /// numbers. An empty list keeps all stored numbers. The default is the label fields or, if there
  /// are none, the only mask or target field.
  std::optional<std::vector<std::string>> renumber = std::nullopt;
};

/// Returns a dataset with the samples of each of these in turn. It copies no data, and the caches
/// may have different codecs. Throws std::invalid_argument if the datasets are incompatible.
[[nodiscard]] Dataset concat(const std::vector<Dataset>& datasets,
                             const ConcatOptions& options = {});

[[nodiscard]] inline Dataset operator+(const Dataset& first, const Dataset& second) {
  return concat({first, second});
}

}  // namespace dlcache
