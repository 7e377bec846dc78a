// A ShardFile is one mapped file of a shard, with its index checked. Any thread may use it.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "store/column.hpp"

namespace dlcache {

/// Keys are stored as an annotation column with an empty name.
const Field& key_field();

class ShardFile {
 public:
  /// `fields` are all the cache's fields. They and `groups` must outlive this. `mapped` is the
  /// file, if the caller has mapped it already.
  ShardFile(const Path& cache, const FileRef& ref, std::int64_t rows, std::span<const Field> fields,
            bool verify, GroupCache& groups, std::shared_ptr<Pages> mapped = nullptr);

  /// Returns null for a field that is stored in the shard's other file.
  [[nodiscard]] const Column* column(std::size_t field) const;

  /// Returns null if none of the shard's samples has a key.
  [[nodiscard]] const Column* keys() const { return column(columns_.size() - 1); }

  [[nodiscard]] Bytes bytes() const { return pages_->bytes(); }
  [[nodiscard]] Pages& pages() const { return *pages_; }

  void read_light_columns_ahead() const;

  /// Throws Error unless the bytes that no checksum covers are all zero.
  void check_padding() const;

 private:
  void read_index(Bytes index, std::uint64_t rows, std::span<const Field> fields);

  std::shared_ptr<Pages> pages_;
  ColumnFile file_;
  /// There is one column for each field, and then one for the keys.
  std::vector<std::optional<Column>> columns_;
};

}  // namespace dlcache
