// The refusals and remedies for a table whose columns are ambiguous.
#pragma once

#include "sources/layouts/tables/sheet.hpp"

namespace dlcache {

/// Returns the value of `--label-column` that names these columns.
std::string option_for(const Sheet& sheet, std::span<const std::size_t> columns);

/// Throws Refusal, which says that the table holds boxes or masks.
[[noreturn]] void refuse_regions(const Sheet& sheet, std::string_view kind,
                                 std::vector<Remedy> remedies);

/// Throws Refusal, which says that any of these columns could be `role`, with `option` for each.
[[noreturn]] void refuse_columns(const Sheet& sheet, std::span<const std::size_t> columns,
                                 std::string_view role, const std::string& option);

Remedy without_labels();

/// Returns `without_labels()`, and then a remedy for each of these columns, or each group of them,
/// that can be read as the labels.
std::vector<Remedy> label_choices(const Sheet& sheet, std::span<const std::size_t> columns,
                                  const SourceOptions& options);

/// Returns the pairs of rows that have the same path in the same table.
std::vector<std::pair<std::size_t, std::size_t>> repeated_rows(const Sheet& sheet);

}  // namespace dlcache
