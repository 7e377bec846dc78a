// What a table's headings and cells say, one at a time.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace dlcache {

/// 2 for a heading such as "filename", 1 for one such as "id", and otherwise 0.
int path_heading_rank(std::string_view text);

/// 3 for "label", 2 for a heading such as "class", 1 for one such as "true_label", and otherwise 0.
int label_heading_rank(std::string_view text);

/// Whether it is empty, or is pandas' name for a column without a heading.
bool is_unnamed(std::string_view text);

/// Whether the cell ends in an image's extension.
bool is_image_path(std::string_view cell);

bool is_url(std::string_view cell);

/// Whether the cell is empty, or is a word that stands for an absent number, such as "NA".
bool is_missing(std::string_view cell);

/// The value of 0, 1, 1.0, true and the like.
std::optional<bool> to_flag(std::string_view cell);

/// Such as "1,000", unless the table's delimiter implies that this is the decimal mark.
bool could_be_grouped(std::string_view cell, char delimiter);

/// Whether the cell is a list as Python or JSON writes it.
bool is_list(std::string_view cell);

/// The labels in a list, or else those between separators. A space stands for any gap.
std::vector<std::string_view> labels_in(std::string_view cell, std::string_view separator);

}  // namespace dlcache
