#include "sources/layouts/tables/table_splits.hpp"

#include <unordered_map>

#include "sources/folder_names.hpp"
#include "sources/layouts/tables/table_advice.hpp"
#include "sources/layouts/tables/table_cells.hpp"
#include "sources/layouts/tables/table_columns.hpp"
#include "sources/paths.hpp"
#include "sources/splits.hpp"
#include "sources/text.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

constexpr std::array kSplitHeadings = {"split", "partition"};
/// These may also say where an image came from.
constexpr std::array kVagueHeadings = {"subset", "set", "dataset"};
constexpr std::array kUsualWords = {"train", "training", "val",       "valid",
                                    "test",  "testing",  "validation"};
/// These are one letter away from a usual word, and are meant.
constexpr std::array kRealNames = {"eval",  "cal",    "rest",   "testa", "testb",
                                   "testc", "traina", "trainb", "vala",  "valb"};

/// Whether one letter is added, left out, changed or swapped with the next.
bool is_one_slip_from(std::string_view text, std::string_view word) {
  while (!text.empty() && !word.empty() && text.front() == word.front()) {
    text.remove_prefix(1);
    word.remove_prefix(1);
  }
  while (!text.empty() && !word.empty() && text.back() == word.back()) {
    text.remove_suffix(1);
    word.remove_suffix(1);
  }
  return (text.size() <= 1 && word.size() <= 1) ||
         (text.size() == 2 && word.size() == 2 && text[0] == word[1] && text[1] == word[0]);
}

/// The usual split of which this name is a misspelling.
std::optional<std::string> meant_split(const std::string& name) {
  std::string letters = lower_case(name);
  if (letters.find_first_of("0123456789") != std::string::npos) {
    return std::nullopt;
  }
  std::erase_if(letters, [](char c) { return c < 'a' || c > 'z'; });
  const bool has_suffix =
      name.size() > 2 && (name[name.size() - 2] == '_' || name[name.size() - 2] == '-');
  for (const char* word : kUsualWords) {
    if (!has_suffix && !is_among(kRealNames, letters) && is_one_slip_from(letters, word)) {
      return usual_split(word);
    }
  }
  return std::nullopt;
}

/// The split that a heading such as "is_valid" or "is_train" marks with its flags.
std::optional<std::string> flagged_split(const SheetColumn& column) {
  const std::vector<std::string> words = words_of(column.heading);
  return words.size() > 1 && words[0] == "is" && holds_flags(column) ? usual_split(words[1])
                                                                     : std::nullopt;
}

/// "is_valid" may also say which images are usable, and then most of them are.
bool flags_a_split(const SheetColumn& column) {
  const auto split = flagged_split(column);
  std::size_t flagged = 0;
  for (std::size_t row = 0; split == "val" && row < column.size(); ++row) {
    flagged += to_flag(column[row]).value_or(false) ? 1U : 0U;
  }
  return split && 2 * flagged <= column.size();
}

/// 3 for the heading "split", down to 0 for a column that does not hold splits.
int split_rank(const SheetColumn& column) {
  const std::string name = heading(column.heading);
  if (is_among(kSplitHeadings, name)) {
    return name == "split" ? 3 : 2;
  }
  const std::vector<std::string_view> cells = column.sample();
  const auto usual = static_cast<std::size_t>(std::ranges::count_if(
      cells, [](auto cell) { return usual_split(std::string(cell)).has_value(); }));
  const auto is_split = [](std::string_view cell) {
    const std::string text(cell);
    return any_split(text) || split_in_name(text) || meant_split(text);
  };
  if (is_among(kVagueHeadings, name)) {
    return std::ranges::any_of(cells, is_split) ? 2 : 0;
  }
  // The first rows of a sorted table may all be of the class "train".
  bool all = usual > 0 && label_heading_rank(name) == 0;
  for (std::size_t row = 0; all && row < column.size(); ++row) {
    const std::string cell(column[row]);
    all = cell.empty() || usual_split(cell) || is_split(cell);
  }
  return all ? 1 : 0;
}

/// `flagged` is the split that a column of flags marks. `spellings` has the first spelling of each
/// name, so that "Dev" and "dev" are one split.
std::string split_in(std::string_view cell, const std::optional<std::string>& flagged,
                     std::map<std::string, std::string>& spellings) {
  if (flagged) {
    const char* other = flagged == "train" ? "test" : "train";
    return to_flag(cell).value_or(false) ? *flagged : other;
  }
  const std::string name = checked_name(cell);
  if (const auto usual = usual_split(name)) {
    return *usual;
  }
  if (const auto meant = meant_split(name)) {
    fail("the split {} looks like a misspelling of {}", excerpt(name), quote(*meant));
  }
  return spellings.try_emplace(lower_case(name), name).first->second;
}

}  // namespace

bool gives_only_splits(const TableShape& shape) {
  const auto is_split = [](const std::string& text) {
    return is_among(kSplitHeadings, heading(text));
  };
  return shape.headings.size() == 2 && std::ranges::any_of(shape.headings, is_split);
}

std::optional<std::size_t> find_split_column(const Sheet& sheet, bool in_class_folders,
                                             const SourceOptions& options) {
  if (options.split_column) {
    return sheet.find(*options.split_column, "--split-column");
  }
  const auto label = options.label_column ? sheet.try_find(*options.label_column) : std::nullopt;
  std::map<int, std::vector<std::size_t>> ranked;
  for (std::size_t i = 0; i < sheet.columns.size(); ++i) {
    const SheetColumn& column = sheet.columns[i];
    if (i == label || column.is_empty()) {
      continue;
    }
    if (const int rank = split_rank(column); rank > 0) {
      ranked[rank].push_back(i);
    } else if ((sheet.columns.size() > 1 || in_class_folders) && flags_a_split(column)) {
      ranked[0].push_back(i);
    }
  }
  if (ranked.empty()) {
    return std::nullopt;
  }
  const std::vector<std::size_t>& best = ranked.rbegin()->second;
  if (best.size() > 1) {
    refuse_columns(sheet, best, "the split", "split_column");
  }
  return best[0];
}

std::vector<std::string> read_splits(Sheet& sheet, std::optional<std::size_t> column) {
  std::vector<std::string> splits(sheet.size());
  std::unordered_map<std::string_view, std::string> known;
  std::map<std::string, std::string> spellings;
  const auto flagged = column ? flagged_split(sheet.columns[*column]) : std::nullopt;
  for (const SheetTable& table : sheet.tables) {
    for (std::size_t row = table.begin; row < table.end; ++row) {
      splits[row] = table.split;
      if (!column || !table.places.contains(*column)) {
        continue;
      }
      try {
        const std::string_view cell = sheet.columns[*column][row];
        if (!is_missing(cell)) {
          const auto found = known.find(cell);
          splits[row] = found != known.end() ? found->second
                                             : known[cell] = split_in(cell, flagged, spellings);
        } else if (table.split.empty()) {
          fail("the split is empty");
        }
      } catch (const Error& error) {
        sheet.complain(row, error.what());
      }
    }
  }
  return splits;
}

}  // namespace dlcache
