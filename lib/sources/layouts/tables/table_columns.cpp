#include "sources/layouts/tables/table_columns.hpp"

#include <unordered_map>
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
/// A heading with one of these words is not a label's, unless its column is the only one.
constexpr std::array kBookkeepingWords = {
    "patient", "fold", "kfold",     "width",   "height",  "bytes",     "filesize",
    "date",    "time", "timestamp", "created", "updated", "license",   "hash",
    "phash",   "md",   "sha",       "uid",     "uuid",    "annotator", "photographer"};
/// These are labels in some datasets: "author" of paintings, "subject" of faces, "landmark_id".
constexpr std::array kOriginWords = {"id",     "subject", "number", "source",
                                     "author", "site",    "index"};

std::size_t count_different(std::span<const std::string_view> cells) {
  return std::unordered_set(cells.begin(), cells.end()).size();
}

}  // namespace

bool is_bookkeeping(const SheetColumn& column) {
  const bool is_id = has_word(column.heading, std::array{"id"});
  return has_word(column.heading, kBookkeepingWords) ||
         (is_id && (path_heading_rank(column.heading) > 0 || never_repeats(column)));
}

bool is_record(const SheetColumn& column) {
  return has_word(column.heading, kBookkeepingWords) || has_word(column.heading, kOriginWords);
}

bool never_repeats(const SheetColumn& column) {
  constexpr std::size_t kManyRows = 20;
  std::unordered_set<std::string_view> seen;
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (!column[row].empty() && !seen.insert(column[row]).second) {
      return false;
    }
  }
  return seen.size() >= kManyRows;
}

bool go_together(const SheetColumn& one, const SheetColumn& other) {
  std::unordered_map<std::string_view, std::string_view> forth;
  std::unordered_map<std::string_view, std::string_view> back;
  for (std::size_t row = 0; row < std::max(one.size(), other.size()); ++row) {
    if (forth.try_emplace(one[row], other[row]).first->second != other[row] ||
        back.try_emplace(other[row], one[row]).first->second != one[row]) {
      return false;
    }
  }
  return true;
}

bool holds_flags(const SheetColumn& column) {
  bool ones = false;
  bool zeros = false;
  bool minus_ones = false;
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (const auto flag = to_flag(column[row])) {
      (*flag ? ones : zeros) = true;
    } else if (column[row] == "-1") {
      minus_ones = true;
    } else if (!is_missing(column[row])) {
      return false;
    }
  }
  return minus_ones ? !zeros : ones || zeros;
}

bool holds_numbers(const SheetColumn& column) {
  return std::ranges::all_of(column.sample(),
                             [](auto cell) { return to_number(cell, ',').has_value(); });
}

bool holds_fractions(const SheetColumn& column) {
  return holds_numbers(column) && !std::ranges::all_of(column.sample(), [](auto cell) {
           return to_integer(cell, ',').has_value();
         });
}

bool holds_captions(const SheetColumn& column) {
  constexpr std::size_t kWordsInASentence = 4;
  const auto cells = column.sample();
  // "Aston Martin Virage Coupe 2012" is a name and no sentence.
  const auto is_plain_word = [](std::string_view word) { return word[0] < 'A' || word[0] > 'Z'; };
  std::size_t words = 0;
  std::size_t plain_words = 0;
  for (const std::string_view cell : cells) {
    const bool listed = is_list(cell) || cell.find('|') != std::string_view::npos;
    if (!listed && !to_number(cell.substr(0, cell.find(' ')))) {
      const auto own = tokens_of(cell);
      words += own.size();
      plain_words += static_cast<std::size_t>(std::ranges::count_if(own, is_plain_word));
    }
  }
  const std::vector<std::string> title = words_of(column.heading);
  if (!title.empty() && is_among(kCaptionWords, title.back())) {
    return !holds_flags(column);
  }
  const bool full_stops = std::ranges::all_of(cells, [](std::string_view cell) {
    return cell.ends_with('.') && tokens_of(cell).size() + 1 >= kWordsInASentence;
  });
  // The first rows of a table that is sorted by class have few names, however long those are.
  return (full_stops || words >= kWordsInASentence * cells.size()) && 2 * plain_words >= words &&
         2 * count_different(cells) > cells.size();
}

bool counts_rows(const Sheet& sheet, const SheetColumn& column) {
  const auto cells = column.sample();
  const bool unnamed = column.has_header
                           ? is_unnamed(column.heading)
                           : sheet.columns.size() > 1 && count_different(cells) == cells.size();
  return column.number == 1 && unnamed &&
         std::ranges::all_of(cells, [](auto cell) { return to_integer(cell).has_value(); });
}

bool holds_references(const Sheet& sheet, const SheetColumn& column) {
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
