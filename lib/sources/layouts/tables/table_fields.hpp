// Turns a table's labels and other columns into the cache's fields.
#pragma once

#include "sources/layouts/tables/table_labels.hpp"

namespace dlcache {

/// Gives the summary its classes, and returns the stored number of each of `labels.names`.
std::vector<std::uint32_t> number_names(const TableLabels& labels, ClassOrder order,
                                        SourceSummary& summary);

/// Numbers the classes and sets the items' labels. There must be an item for each of `labels.rows`.
void store_labels(const TableLabels& labels, ClassOrder order, Listing& listing);

/// Stores these columns as fields. Items beyond the sheet's rows get NaN or empty text.
void store_columns(const Sheet& sheet, std::span<const std::size_t> columns, Listing& listing);

}  // namespace dlcache
