// A table of the colours in masks: a CSV with a header, CVAT's labelmap.txt, or CamVid's
// label_colors.txt.
#pragma once

#include "sources/source.hpp"

namespace dlcache {

/// A mask's value is the number of its class.
struct ClassTable {
  std::vector<std::string> classes;
  /// Empty if the table only names the values.
  ColorTable colors;

  bool operator==(const ClassTable&) const = default;
};

/// Judged by the file's start.
bool is_color_table(const Path& file);

/// Throws Error with the file and the line.
ClassTable read_color_table(const Path& file);

}  // namespace dlcache
