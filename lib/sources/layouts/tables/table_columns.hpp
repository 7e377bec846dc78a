// Predicates that judge what a whole column of a table holds.
#pragma once

#include "sources/layouts/tables/sheet.hpp"

namespace dlcache {

/// Returns whether the column is only metadata, as "patient", "date" and "fold" are.
bool is_bookkeeping(const SheetColumn& column);

/// Returns whether the heading is or may be that of metadata, as "source" and "landmark_id" may.
bool is_record(const SheetColumn& column);

/// Returns whether the column has 20 or more values, which all differ.
bool never_repeats(const SheetColumn& column);

/// Returns whether the values of the two columns correspond one to one.
bool go_together(const SheetColumn& one, const SheetColumn& other);

/// Returns whether each cell is empty, 0 or 1. A column without a 0 may have -1 in its place.
bool holds_flags(const SheetColumn& column);

/// These look only at the first cells. Fractions are numbers, of which some are not whole.
bool holds_numbers(const SheetColumn& column);
bool holds_fractions(const SheetColumn& column);
bool holds_captions(const SheetColumn& column);

/// Returns whether the column has the row numbers that pandas and MXNet write first.
bool counts_rows(const Sheet& sheet, const SheetColumn& column);

/// Returns whether the column holds other images' paths, URLs, nested data or the image's own name.
bool holds_references(const Sheet& sheet, const SheetColumn& column);

}  // namespace dlcache
