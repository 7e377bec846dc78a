// TableLabels holds the labels in a table's rows, before the classes get their final numbers.
#pragma once

#include <unordered_map>

#include "sources/layouts/tables/sheet.hpp"
#include "sources/target_values.hpp"

namespace dlcache {

struct TableLabels {
  /// A Value has a row's classes, each with the value 1, or its real values. It indexes `names`.
  using Value = std::vector<TargetEntry>;
  static constexpr std::int64_t kNone = -1;

  /// Returns the index of a class in `names`, and adds it if it is new.
  std::uint32_t add_name(const std::string& name);

  /// Returns the index in `values` of the value that has only this class, and adds it if it is new.
  std::int64_t only(const std::string& name);

  /// Returns the row's class, or an empty string unless it has exactly one.
  [[nodiscard]] std::string_view class_of(std::size_t row) const;

  /// Returns whether two elements of `rows` stand for the same labels.
  [[nodiscard]] bool are_equal(std::int64_t one, std::int64_t other) const;

  LabelType type = LabelType::none;
  /// These are the classes, or the headings of the real values.
  std::vector<std::string> names;
  /// Whether each class is a column, so that the classes keep the columns' order.
  bool in_order = false;
  std::vector<Value> values;
  /// For each row, this is an index into `values`, or `kNone`.
  std::vector<std::int64_t> rows;
  /// This says, by row, why a row's labels cannot be read.
  std::map<std::size_t, std::string> problems;

 private:
  std::unordered_map<std::string, std::uint32_t> indices_;
  std::unordered_map<std::uint32_t, std::int64_t> singles_;
};

/// Reads the labels in these columns, if there are any. Throws Refusal if their type is unclear.
TableLabels read_labels(const Sheet& sheet, std::span<const std::size_t> columns,
                        const SourceOptions& options);

}  // namespace dlcache
