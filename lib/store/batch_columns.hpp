// The columns that `Writer::add_batch` is given, as one sample's values after another.
#pragma once

#include <span>
#include <vector>

#include "store/sample_check.hpp"

namespace dlcache {

class BatchColumns {
 public:
  /// The arrays must outlive this. Throws std::invalid_argument, naming the field, unless there is
  /// one column for each field, and all have the same number of rows.
  BatchColumns(const SampleView& columns, std::span<const Field> fields);

  [[nodiscard]] std::int64_t rows() const { return rows_; }

  /// Sets one value for each field.
  void get(std::int64_t row, std::span<Value> values) const;

 private:
  struct ColumnValues {
    /// A sample's dtype and shape, with the bytes of all.
    Value all;
    /// The bytes for each index of the array's first axis.
    std::size_t step = 0;
    /// Empty if each of those is a sample.
    std::vector<std::int64_t> offsets;
  };

  std::vector<ColumnValues> columns_;
  std::int64_t rows_ = 0;
};

}  // namespace dlcache
