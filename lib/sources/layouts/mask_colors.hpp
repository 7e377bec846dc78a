// The table that --mask-colors names: a class and its colour in each row.
#pragma once

#include "sources/source.hpp"

namespace dlcache {

/// Fills in the classes and their colours. Throws Error with the file and the line.
void read_mask_colors(const Path& table, SourceSummary& summary);

}  // namespace dlcache
