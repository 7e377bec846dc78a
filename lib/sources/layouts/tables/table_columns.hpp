// What a whole column of a table holds.
#pragma once

#include "sources/layouts/tables/sheet.hpp"

namespace dlcache {

/// Whether it only keeps track of the images, as "patient", "date" and "fold" do.
bool is_bookkeeping(const SheetColumn& column);

/// Whether it is bookkeeping or may be, as "source" and "landmark_id" may.
bool is_record(const SheetColumn& column);

/// Whether it has 20 or more values, which all differ.
bool never_repeats(const SheetColumn& column);

/// Whether each value of one column always stands beside the same value of the other.
bool go_together(const SheetColumn& one, const SheetColumn& other);

/// Whether each cell is empty, 0 or 1. A column without a 0 may have -1 in its place.
bool holds_flags(const SheetColumn& column);

/// These judge by the first cells. Fractions are numbers, of which some are not whole.
bool holds_numbers(const SheetColumn& column);
bool holds_fractions(const SheetColumn& column);
bool holds_captions(const SheetColumn& column);

/// Whether it has the row numbers that pandas and MXNet write first.
bool counts_rows(const Sheet& sheet, const SheetColumn& column);

/// Whether it holds other files, nested data, or the image's own name again.
bool holds_references(const Sheet& sheet, const SheetColumn& column);

}  // namespace dlcache
