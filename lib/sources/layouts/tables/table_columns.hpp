// What a whole column of a table holds.
#pragma once

#include "sources/layouts/tables/sheet.hpp"

namespace dlcache {

/// Whether its heading says where an image came from, as "patient" and "date" do.
bool is_record(const Column& column);

/// Whether each cell is empty, 0 or 1.
bool holds_flags(const Column& column);

/// These judge by the first cells. Fractions are numbers, of which some are not whole.
bool holds_numbers(const Column& column);
bool holds_fractions(const Column& column);
bool holds_captions(const Column& column);

/// Whether it has the row numbers that pandas writes first.
bool counts_rows(const Column& column);

/// Whether it holds other files, nested data, or the image's own name again.
bool holds_references(const Sheet& sheet, const Column& column);

}  // namespace dlcache
