// The commands that end a refusal to choose among a table's columns.
#pragma once

#include "sources/layouts/tables/sheet.hpp"

namespace dlcache {

/// The option that names these columns.
std::string option_for(const Sheet& sheet, std::span<const std::size_t> columns);

/// Throws Refusal, which says that the table holds boxes or masks.
[[noreturn]] void refuse_regions(const Sheet& sheet, std::string_view kind,
                                 std::vector<Remedy> remedies);

/// Throws Refusal, which says that any of these columns could be `role`, with `option` for each.
[[noreturn]] void refuse_columns(const Sheet& sheet, std::span<const std::size_t> columns,
                                 std::string_view role, const std::string& option);

Remedy without_labels();

/// `without_labels`, and then a remedy for each of these columns or groups of them that can be read
/// as the labels.
std::vector<Remedy> label_choices(const Sheet& sheet, std::span<const std::size_t> columns,
                                  const SourceOptions& options);

/// The pairs of rows that have one path in one table.
std::vector<std::pair<std::size_t, std::size_t>> repeated_rows(const Sheet& sheet);

}  // namespace dlcache
