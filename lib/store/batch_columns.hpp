// BatchColumns splits the columns given to `Writer::add_batch` into each sample's values.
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

  /// Sets `values` to the sample at `row`, with one value for each field.
  void get(std::int64_t row, std::span<Value> values) const;

 private:
  struct ColumnValues {
    /// This has one sample's dtype and shape, but the bytes of all samples.
    Value all;
    /// Each index of the array's first axis takes this many bytes.
    std::size_t step = 0;
    /// This is empty if each index of the first axis is one sample.
    std::vector<std::int64_t> offsets;
  };

  std::vector<ColumnValues> columns_;
  std::int64_t rows_ = 0;
};

}  // namespace dlcache
