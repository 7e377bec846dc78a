// Interprets single headings and cells of a table.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace dlcache {

/// Returns 2 for a heading such as "filename", 1 for one such as "id", and otherwise 0.
int path_heading_rank(std::string_view text);

/// Returns 3 for "label", 2 for a heading such as "class", 1 for one such as "true_label", or 0.
int label_heading_rank(std::string_view text);

/// Returns whether the heading is empty, or is pandas' name for a column without one.
bool is_unnamed(std::string_view text);

/// Returns whether the cell ends in an image's extension.
bool is_image_path(std::string_view cell);

bool is_url(std::string_view cell);

/// Returns whether the cell is empty, or is a word for a missing value, such as "NA".
bool is_missing(std::string_view cell);

/// Parses a boolean such as 0, 1, 1.0, "true" or "no".
std::optional<bool> to_flag(std::string_view cell);

/// Returns whether the mark in a cell such as "1,000" may group thousands, given the delimiter.
bool could_be_grouped(std::string_view cell, char delimiter);

/// Returns whether the cell is a list as Python or JSON writes it.
bool is_list(std::string_view cell);

/// Returns the items of a list, or else splits at `separator`. A space matches any spaces or tabs.
std::vector<std::string_view> labels_in(std::string_view cell, std::string_view separator);

}  // namespace dlcache
