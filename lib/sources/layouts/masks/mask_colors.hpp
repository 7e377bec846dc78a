// Reads a table of mask colours: a CSV file, CVAT's labelmap.txt or CamVid's label_colors.txt.
#pragma once

#include "sources/source.hpp"

namespace dlcache {

/// The classes of a dataset's masks. A mask's value is an index into `classes`.
struct ClassTable {
  std::vector<std::string> classes;
  /// This is empty if the table only names the values.
  ColorTable colors;

  bool operator==(const ClassTable&) const = default;
};

/// Reads only the start of the file.
bool is_color_table(const Path& file);

/// A CSV file must have a header. Throws Error, naming the file and the line.
ClassTable read_color_table(const Path& file);

}  // namespace dlcache
