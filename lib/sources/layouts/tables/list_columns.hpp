// Whether the words after a list's paths are one label or several columns.
#pragma once

#include "sources/layouts/tables/table_shape.hpp"

namespace dlcache {

/// Gives the shape of a list a column for each word after the path, where its rows show columns.
void spread_list(TableShape& shape);

}  // namespace dlcache
