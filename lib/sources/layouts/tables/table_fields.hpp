// What a table's labels and other columns become in the cache.
#pragma once

#include "sources/layouts/tables/table_labels.hpp"

namespace dlcache {

/// Numbers the classes and gives each item, which is one for each of `labels.rows`, its label.
void store_labels(const TableLabels& labels, ClassOrder order, Listing& listing);

/// Keeps these columns as fields. The items start with one for each row, and those after them get
/// NaN or empty text.
void store_columns(const Sheet& sheet, std::span<const std::size_t> columns, Listing& listing);

}  // namespace dlcache
