// What a table's labels and other columns become in the cache.
#pragma once

#include "sources/layouts/tables/table_labels.hpp"

namespace dlcache {

/// Gives the summary its classes, and returns the stored number of each of `labels.names`.
std::vector<std::uint32_t> number_names(const TableLabels& labels, ClassOrder order,
                                        SourceSummary& summary);

/// Numbers the classes and gives each item, which is one for each of `labels.rows`, its label.
void store_labels(const TableLabels& labels, ClassOrder order, Listing& listing);

/// Keeps these columns as fields. The items start with one for each row, and those after them get
/// NaN or empty text.
void store_columns(const Sheet& sheet, std::span<const std::size_t> columns, Listing& listing);

}  // namespace dlcache
