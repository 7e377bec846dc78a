#include "sources/layouts/tables/table_cells.hpp"

#include "sources/folder_names.hpp"
#include "sources/layouts/tables/table_dialect.hpp"
#include "sources/layouts/tail_index.hpp"
#include "sources/paths.hpp"
#include "sources/text.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

constexpr std::array kPathNames = {"path",      "filepath",  "imagepath", "imgpath",
                                   "filename",  "file",      "fname",     "image",
                                   "imagename", "imagefile", "img",       "imgname"};
constexpr std::array kIdNames = {"imageid", "id", "name", "idcode"};
constexpr std::array kLabelNames = {"labels",    "class",    "classes",    "classname", "classid",
                                    "labelname", "category", "categoryid", "labelid",   "target"};
/// A heading that ends in one of these words is a label's, if no other is.
constexpr std::array kLabelWords = {"label", "labels", "class", "tags", "diagnosis", "categories"};
constexpr std::array kMissing = {"nan", "na", "n/a", "#n/a", "<na>", "null", "none", "?", "-"};

std::string last_word(std::string_view text) {
  const std::vector<std::string> words = words_of(text);
  return words.empty() ? "" : words.back();
}

std::vector<std::string_view> items_of(std::string_view list) {
  std::vector<std::string_view> items;
  std::string_view rest = list.substr(1, list.size() - 2);
  // NumPy writes its arrays without commas.
  const char gap =
      rest.find(',') == std::string_view::npos && to_number(rest.substr(0, 1)) ? ' ' : ',';
  while (!(rest = trimmed(rest)).empty()) {
    const bool quoted = rest[0] == '"' || rest[0] == '\'';
    const std::size_t start = quoted ? 1 : 0;
    const std::size_t end = std::min(rest.find(quoted ? rest[0] : gap, start), rest.size());
    if (const std::string_view item = trimmed(rest.substr(start, end - start)); !item.empty()) {
      items.push_back(item);
    }
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return items;
}

}  // namespace

int path_heading_rank(std::string_view text) {
  const std::string name = heading(text);
  if (is_among(kPathNames, name)) {
    return 2;
  }
  return is_among(kIdNames, name) ? 1 : 0;
}

int label_heading_rank(std::string_view text) {
  const std::string name = heading(text);
  if (name == "label" || is_among(kLabelNames, name)) {
    return name == "label" ? 3 : 2;
  }
  return is_among(kLabelWords, last_word(text)) ? 1 : 0;
}

bool is_unnamed(std::string_view text) { return text.empty() || text.starts_with("Unnamed: "); }

bool is_image_path(std::string_view cell) { return without_image_extension(cell) != cell; }

bool is_url(std::string_view cell) {
  const std::size_t mark = cell.find("://");
  return mark != std::string_view::npos && mark < cell.find(' ');
}

bool is_missing(std::string_view cell) {
  return cell.empty() || (cell.size() <= 4 && (cell[0] < '0' || cell[0] > '9') &&
                          is_among(kMissing, lower_case(std::string(cell))));
}

std::optional<bool> to_flag(std::string_view cell) {
  if (cell == "0" || cell == "1") {
    return cell == "1";
  }
  if (const auto number = to_number(cell, ',')) {
    // "0,1" is a fraction or two classes, and "01" is a name.
    const bool plain = cell.find_first_of(".,") == 1 && (*number == 0 || *number == 1);
    return plain ? std::optional(*number == 1) : std::nullopt;
  }
  const std::string word = lower_case(std::string(cell));
  const bool yes = word == "true" || word == "yes";
  return yes || word == "false" || word == "no" ? std::optional(yes) : std::nullopt;
}

bool could_be_grouped(std::string_view cell, char delimiter) {
  cell.remove_prefix(cell.starts_with('-') ? 1 : 0);
  const std::size_t at = cell.find_first_not_of("0123456789");
  return at >= 1 && at <= 3 && cell.size() == at + 4 && cell[0] != '0' &&
         cell.find_last_not_of("0123456789") == at &&
         ((cell[at] == '.' && (delimiter == ';' || delimiter == '\t')) ||
          (cell[at] == ',' && delimiter != ';'));
}

bool is_list(std::string_view cell) {
  const bool is_set =
      cell.starts_with("{'") && cell.ends_with("'}") && cell.find("':") == std::string_view::npos;
  return (cell.starts_with('[') && cell.ends_with(']')) ||
         (cell.starts_with("('") && cell.ends_with(')')) || is_set;
}

std::vector<std::string_view> labels_in(std::string_view cell, std::string_view separator) {
  if (is_list(cell)) {
    return items_of(cell);
  }
  if (separator == " ") {
    return tokens_of(cell);
  }
  std::vector<std::string_view> labels;
  for (std::size_t start = 0; start < cell.size();) {
    const std::size_t end =
        separator.empty() ? cell.size() : std::min(cell.find(separator, start), cell.size());
    if (const std::string_view label = trimmed(cell.substr(start, end - start)); !label.empty()) {
      labels.push_back(label);
    }
    start = end + separator.size();
  }
  return labels;
}

}  // namespace dlcache
