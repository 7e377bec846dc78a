// Tables with a row for each box, as Roboflow's TensorFlow and RetinaNet exports are.
#pragma once

#include <array>

#include "sources/layouts/tables/table_labels.hpp"

namespace dlcache {

struct BoxColumns {
  /// xmin, ymin, xmax and ymax.
  std::array<std::size_t, 4> corners{};
  /// Unset if all boxes are of one class.
  std::optional<std::size_t> label;
  /// The image's own size.
  std::optional<std::size_t> width;
  std::optional<std::size_t> height;
  /// The columns that are not stored.
  std::vector<std::string> others;
};

/// Nothing unless the table says that its numbers are a box's corners, since four numbers could as
/// well be a corner and a size. Throws Refusal if it is unclear which column has the classes.
std::optional<BoxColumns> find_box_columns(const Sheet& sheet, std::optional<std::size_t> split,
                                           const SourceOptions& options);

/// The listing has an item for each row. They become one for each image, with its rows' boxes.
void store_boxes(const Sheet& sheet, const BoxColumns& columns, const TableLabels& labels,
                 ClassOrder order, Listing& listing);

}  // namespace dlcache
