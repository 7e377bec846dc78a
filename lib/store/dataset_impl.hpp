// What is behind a Dataset: some rows of an open cache or of a view, and how they are held.
// Immutable.
#pragma once

#include <memory>
#include <string>

#include "dlcache/dataset.hpp"
#include "store/cache.hpp"
#include "store/rows.hpp"
#include "store/view_mapping.hpp"

namespace dlcache {

template <>
struct Names<CacheMode> {
  static constexpr std::array kAll = {"auto", "ram", "disk"};
};

/// Lists the options, for reading or writing.
void walk(Members& members, DatasetOptions& options);

class DatasetImpl {
 public:
  /// Opens the version of the cache that `manifest_text` describes, which need not be the newest.
  /// With `first`, only the shards of so many of the split's samples are held.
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

  /// The dataset whose rows places name: this one, unless it is a view.
  [[nodiscard]] const DatasetImpl& stored() const { return mapping ? *mapping->beneath : *this; }

  /// The same dataset, holding these samples of the cache or the view instead.
  [[nodiscard]] Dataset with_rows(std::vector<std::int64_t> numbers) const;

  /// Throws std::out_of_range for an index that the dataset lacks.
  [[nodiscard]] std::int64_t number(std::int64_t index) const;
  /// For a view, that of the sample's first frame when it is read directly.
  [[nodiscard]] Record find(std::int64_t index) const;

  /// On average over the cache, with a view's samples sharing those beneath it. There is a sample.
  [[nodiscard]] double bytes_per_sample() const;

  /// Runs `body`, and names the sample in any Error that it throws, as `describe` does, before
  /// `aside`.
  template <typename Body>
  // NOLINTNEXTLINE(modernize-use-nodiscard): some bodies return nothing.
  auto for_sample(std::int64_t index, const Body& body, std::optional<std::int64_t> row = {},
                  std::string_view aside = {}) const {
    try {
      return body();
    } catch (const Error& error) {
      fail("{}{}: {}", describe(index, row), aside, error.what());
    }
  }

  /// Such as `sample 3 ("cat/1.jpg")`. The key is that of `row` in `stored()`, if one is given.
  [[nodiscard]] std::string describe(std::int64_t index,
                                     std::optional<std::int64_t> row = {}) const;

  std::shared_ptr<const Cache> cache;
  Rows rows;
  /// With the cache mode decided.
  DatasetOptions options;
  bool is_subset = false;
  /// The size of the files that hold the split.
  std::uint64_t stored_bytes = 0;
  /// Tells which of the cache's samples these are, in words that stay the same in all releases.
  std::string identity;
  /// For a view; and for each of its fields, what gives a sample's frames from its number.
  std::shared_ptr<const ViewMapping> mapping;
  std::vector<std::function<std::vector<Array>(std::int64_t)>> readers;
};

}  // namespace dlcache
