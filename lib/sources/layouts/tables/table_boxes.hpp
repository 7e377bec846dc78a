// Tables with a row for each box, as Roboflow's TensorFlow and RetinaNet exports are.
#pragma once

#include <array>

#include "sources/layouts/tables/table_labels.hpp"

namespace dlcache {

/// The indices of the sheet's columns that describe the boxes.
struct BoxColumns {
  /// The order is xmin, ymin, xmax, ymax.
  std::array<std::size_t, 4> corners{};
  /// This is unset if all boxes are of one class.
  std::optional<std::size_t> label;
  /// These hold the size of the image, not of the box.
  std::optional<std::size_t> width;
  std::optional<std::size_t> height;
  /// These are the names of the columns that are not stored.
  std::vector<std::string> others;
};

/// Returns nothing unless the table says that its numbers are corners, since four numbers could
/// also be a corner and a size. Throws Refusal if it is unclear which column has the classes.
std::optional<BoxColumns> find_box_columns(const Sheet& sheet, std::optional<std::size_t> split,
                                           const SourceOptions& options);

/// Replaces the listing's items, one for each row, by one for each image with its rows' boxes.
void store_boxes(const Sheet& sheet, const BoxColumns& columns, const TableLabels& labels,
                 ClassOrder order, Listing& listing);

}  // namespace dlcache
