// Decides whether the words after a list's paths are one label or several columns.
#pragma once

#include "sources/layouts/tables/table_shape.hpp"

namespace dlcache {

/// Splits the text after a list's paths into several columns, if the rows look like columns.
void spread_list(TableShape& shape);

}  // namespace dlcache
