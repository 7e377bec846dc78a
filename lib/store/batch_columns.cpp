#include "store/batch_columns.hpp"

#include <set>

#include "store/schema.hpp"

namespace dlcache {
namespace {

SampleView::const_iterator find_offsets(const SampleView& columns, const Field& field) {
  if (field.shape.empty() || field.shape[0] != kRagged) {
    return columns.end();
  }
  const auto own = columns.find(field.name + "_offsets");
  return own == columns.end() && field.per_instance ? columns.find("instance_offsets") : own;
}

std::vector<std::int64_t> read_offsets(const std::string& name, const ArrayView& array,
                                       std::int64_t length) {
  check_view(name, array, 1);
  if (array.dtype != DType::int64 || array.shape.empty() || array.bytes.empty()) {
    reject("{} must be a one-dimensional int64 array that is not empty, not {} {}", quote(name),
           name_of(array.dtype), describe_shape(array.shape));
  }
  std::vector<std::int64_t> offsets(static_cast<std::size_t>(array.shape[0]));
  std::ranges::copy(array.bytes, std::as_writable_bytes(std::span(offsets)).begin());
  if (offsets.front() != 0 || offsets.back() != length || !std::ranges::is_sorted(offsets)) {
    reject("{} must start at 0, never decrease, and end at {}, the total length of the values",
           quote(name), length);
  }
  return offsets;
}

}  // namespace

BatchColumns::BatchColumns(const SampleView& columns, std::span<const Field> fields) {
  std::set<std::string_view> offset_names;
  for (const Field& field : fields) {
    if (const auto offsets = find_offsets(columns, field); offsets != columns.end()) {
      offset_names.insert(offsets->first);
    }
  }
  for (const auto& [name, array] : columns) {
    if (!offset_names.contains(name)) {
      find_field(fields, name);
    }
  }
  for (const Field& field : fields) {
    const auto found = columns.find(field.name);
    if (found == columns.end()) {
      reject("field {} is missing", quote(field.name));
    }
    const ArrayView& array = found->second;
    const auto offsets = find_offsets(columns, field);
    const std::size_t stacked = offsets == columns.end() ? 1 : 0;
    check_view(field.name, array, kMaxAxes + stacked);
    if (array.shape.empty()) {
      reject("field {} needs an array with a value for each row, not a single number",
             quote(field.name));
    }
    std::int64_t rows = array.shape[0];
    ColumnValues& column = columns_.emplace_back();
    column.all = {array.dtype, Extents(std::span(array.shape).subspan(stacked)), array.bytes};
    column.step = rows == 0 ? 0 : array.bytes.size() / static_cast<std::size_t>(rows);
    if (stacked == 0) {
      column.offsets = read_offsets(offsets->first, offsets->second, rows);
      rows = std::ssize(column.offsets) - 1;
    }
    if (columns_.size() > 1 && rows != rows_) {
      reject("field {} has {}, but field {} has {}", quote(field.name), counted(rows, "row"),
             quote(fields[0].name), rows_);
    }
    rows_ = rows;
  }
}

void BatchColumns::get(std::int64_t row, std::span<Value> values) const {
  const auto at = static_cast<std::size_t>(row);
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const ColumnValues& column = columns_[i];
    Slice range = {row, row + 1};
    values[i] = column.all;
    if (!column.offsets.empty()) {
      range = {column.offsets[at], column.offsets[at + 1]};
      values[i].shape[0] = range.size();
    }
    values[i].bytes =
        column.all.bytes.subspan(static_cast<std::size_t>(range.start) * column.step,
                                 static_cast<std::size_t>(range.size()) * column.step);
  }
}

}  // namespace dlcache
