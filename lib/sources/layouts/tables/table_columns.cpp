#include "sources/layouts/tables/table_columns.hpp"

#include <unordered_set>

#include "sources/folder_names.hpp"
#include "sources/layouts/tables/table_cells.hpp"
#include "sources/layouts/tail_index.hpp"
#include "sources/paths.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

constexpr std::array kCaptionWords = {"caption",     "captions", "text",          "prompt",
                                      "description", "sentence", "transcription", "comment"};
constexpr std::array kRecordWords = {"id",      "patient", "subject", "number", "fold",   "kfold",
                                     "width",   "height",  "date",    "time",   "source", "author",
                                     "license", "site",    "index",   "hash",   "uid"};

std::size_t count_different(std::span<const std::string_view> cells) {
  return std::unordered_set(cells.begin(), cells.end()).size();
}

}  // namespace

bool is_record(const Column& column) {
  return std::ranges::any_of(words_of(column.heading),
                             [](const std::string& word) { return is_among(kRecordWords, word); });
}

bool holds_flags(const Column& column) {
  bool any = false;
  for (std::size_t row = 0; row < column.size(); ++row) {
    const bool is_flag = to_flag(column[row]).has_value();
    if (!is_flag && !is_missing(column[row])) {
      return false;
    }
    any = any || is_flag;
  }
  return any;
}

bool holds_numbers(const Column& column) {
  return std::ranges::all_of(column.sample(),
                             [](auto cell) { return to_number(cell, ',').has_value(); });
}

bool holds_fractions(const Column& column) {
  return holds_numbers(column) && !std::ranges::all_of(column.sample(), [](auto cell) {
           return to_integer(cell, ',').has_value();
         });
}

bool holds_captions(const Column& column) {
  constexpr std::size_t kWordsInASentence = 4;
  const auto cells = column.sample();
  std::size_t words = 0;
  for (const std::string_view cell : cells) {
    const bool listed = is_list(cell) || cell.find('|') != std::string_view::npos;
    words += listed || to_number(cell.substr(0, cell.find(' '))) ? 0 : tokens_of(cell).size();
  }
  const std::vector<std::string> title = words_of(column.heading);
  if (!title.empty() && is_among(kCaptionWords, title.back())) {
    return !holds_flags(column);
  }
  // The first rows of a table that is sorted by class have few names, however long those are.
  return words >= kWordsInASentence * cells.size() && 2 * count_different(cells) > cells.size();
}

bool counts_rows(const Column& column) {
  const auto cells = column.sample();
  return column.number == 1 && column.has_header && is_unnamed(column.heading) &&
         std::ranges::all_of(cells, [](auto cell) { return to_integer(cell).has_value(); });
}

bool holds_references(const Sheet& sheet, const Column& column) {
  const auto cells = column.sample();
  const auto is_reference = [](std::string_view cell) {
    return is_image_path(cell) || is_url(cell) || cell.starts_with('{') || cell.starts_with("[{") ||
           cell.starts_with("[[");
  };
  bool repeats_name = label_heading_rank(column.heading) == 0 && !column.heading.empty() &&
                      (path_heading_rank(column.heading) > 0 || is_record(column));
  for (std::size_t row = 0; row < column.size() && repeats_name; ++row) {
    repeats_name = column[row] == without_image_extension(tail_of(sheet.paths[row], 1));
  }
  return repeats_name || std::ranges::all_of(cells, is_reference);
}

}  // namespace dlcache
