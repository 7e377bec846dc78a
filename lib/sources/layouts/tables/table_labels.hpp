// The labels in a table's rows, before the classes are numbered.
#pragma once

#include <unordered_map>

#include "sources/layouts/tables/sheet.hpp"
#include "sources/target_values.hpp"

namespace dlcache {

struct TableLabels {
  /// A row's classes with the value 1, or its real values. An entry's index is into `names`.
  using Value = std::vector<TargetEntry>;
  static constexpr std::int64_t kNone = -1;

  /// The index of a class, which is added if it is new.
  std::uint32_t add_name(const std::string& name);

  /// The index in `values` of the value that is just this class.
  std::int64_t only(const std::string& name);

  /// Empty unless the row has exactly one class.
  [[nodiscard]] std::string_view class_of(std::size_t row) const;

  /// Whether two of `rows`' elements stand for the same labels.
  [[nodiscard]] bool are_equal(std::int64_t one, std::int64_t other) const;

  LabelType type = LabelType::none;
  /// The classes, or the headings of real values.
  std::vector<std::string> names;
  /// Whether the classes are columns, whose order stays.
  bool in_order = false;
  std::vector<Value> values;
  /// For each row, an index in `values`, or `kNone`.
  std::vector<std::int64_t> rows;
  /// Why a row's labels cannot be read.
  std::map<std::size_t, std::string> problems;

 private:
  std::unordered_map<std::string, std::uint32_t> indices_;
  std::unordered_map<std::uint32_t, std::int64_t> singles_;
};

/// Reads the labels in these columns, of which there may be none. Throws Refusal if it is unclear
/// what they are.
TableLabels read_labels(const Sheet& sheet, std::span<const std::size_t> columns,
                        const SourceOptions& options);

}  // namespace dlcache
