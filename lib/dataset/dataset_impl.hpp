// What is behind a Dataset: some samples of an open cache or of a view, and how they are held in
// memory. It is immutable, so any thread may use it.
#pragma once

#include "dataset/view_mapping.hpp"
#include "dlcache/dataset.hpp"
#include "store/rows.hpp"

namespace dlcache {

/// These read the options from JSON, or write them to it.
void walk(JsonMembers& members, DatasetOptions& options);
void walk(JsonMembers& members, ConcatOptions& options);

/// What `concat` made a dataset of.
struct Concatenation {
  std::vector<Dataset> datasets;
  ConcatOptions options;
};

/// An index counts this dataset's samples. A number counts those of the whole cache or view.
class DatasetImpl {
 public:
  /// Opens the version of the cache that `manifest_text` describes, which need not be the newest.
  /// With `first`, only the shards of the split's first so many samples are held in memory.
  static Dataset open(const Path& path, std::string manifest_text, DatasetOptions options,
                      std::optional<std::int64_t> first = std::nullopt);

  static const std::shared_ptr<const DatasetImpl>& of(const Dataset& dataset) {
    return dataset.impl_;
  }

  static Dataset as_dataset(std::shared_ptr<const DatasetImpl> impl) {
    return Dataset(std::move(impl));
  }

  [[nodiscard]] const std::vector<Field>& fields() const {
    return mapping ? mapping->fields : cache->manifest().fields;
  }

  /// Returns the dataset that holds the stored samples: the one beneath a view, or else this one.
  [[nodiscard]] const DatasetImpl& stored() const { return mapping ? *mapping->beneath : *this; }

  /// Returns words that tell this dataset from any other, whatever its cache.
  [[nodiscard]] std::string full_identity() const { return cache->manifest().id + ", " + identity; }

  /// Returns a dataset like this one that holds the samples with these numbers instead.
  [[nodiscard]] Dataset with_rows(std::vector<std::int64_t> numbers) const;

  /// Throws std::out_of_range for an index that the dataset does not have.
  [[nodiscard]] std::int64_t number(std::int64_t index) const;
  /// Returns the random numbers of a view's sample when it is read directly, not by a loader.
  [[nodiscard]] Random fixed_draws(std::int64_t index) const {
    return {static_cast<std::uint64_t>(number(index))};
  }
  /// Returns where the sample is stored. For a view, that is its first frame in a direct read.
  [[nodiscard]] Record find(std::int64_t index) const;

  /// Returns the mean stored size of a sample. The samples of a view share the bytes of those
  /// beneath them. The dataset must not be empty.
  [[nodiscard]] double bytes_per_sample() const;

  /// Returns words such as `sample 3 ("cat/1.jpg")`, for a message.
  [[nodiscard]] std::string describe(std::int64_t index) const {
    return describe_sample(index, *cache, find(index));
  }

  /// Returns `body()`, and puts the sample's name in front of any Error that it throws.
  template <typename Body>
  // NOLINTNEXTLINE(modernize-use-nodiscard): some bodies return nothing.
  auto for_sample(std::int64_t index, const Body& body) const {
    try {
      return body();
    } catch (const Error& error) {
      fail("{}: {}", describe(index), error.what());
    }
  }

  /// For a concatenation, this is a joined cache.
  std::shared_ptr<const Cache> cache;
  /// The number of the sample at each index.
  Rows rows;
  /// The cache mode is never `automatic` here.
  DatasetOptions options;
  bool is_subset = false;
  /// Whether weights may have repeated its samples, or those beneath it.
  bool is_blended = false;
  /// The size of the files that hold the split.
  std::uint64_t stored_bytes = 0;
  /// Says which of the cache's samples these are. Saved states hold these words, so they must stay
  /// the same in all releases.
  std::string identity;
  /// It is null unless the dataset is a view.
  std::shared_ptr<const ViewMapping> mapping;
  /// It is null unless the dataset is a concatenation, or a subset of one.
  std::shared_ptr<const Concatenation> concatenation;
};

template <>
struct Names<CacheMode> {
  static constexpr std::array kAll = {"auto", "ram", "disk"};
};

}  // namespace dlcache
