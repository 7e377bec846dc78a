#include "sources/layouts/tables/table_label_type.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "sources/folder_names.hpp"
#include "sources/layouts/tables/table_cells.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

using Cells = std::span<const std::string_view>;

/// The first cell with this separator, or else an empty one.
std::string_view example_with(Cells cells, std::string_view separator) {
  const auto found = std::ranges::find_if(
      cells, [&](auto cell) { return cell.find(separator) != std::string_view::npos; });
  return found == cells.end() ? std::string_view() : *found;
}

Remedy as_several(const std::string& separator) {
  return {"If the cell contains several labels", {{"label_separator", separator}}};
}

Remedy as_type(std::string purpose, LabelType type) {
  return {std::move(purpose), {{"label_type", std::string(name_of(type))}}};
}

/// Whether most cells are another cell and one more word, as "clear wood road" is "clear wood".
bool build_on_each_other(Cells cells) {
  constexpr std::size_t kMaxWords = 32;
  std::set<std::vector<std::string_view>> known;
  for (const std::string_view cell : cells) {
    known.insert(labels_in(cell, " "));
  }
  const auto extends_another = [&](const std::vector<std::string_view>& words) {
    for (std::size_t i = 0; i < words.size() && words.size() <= kMaxWords; ++i) {
      std::vector<std::string_view> fewer = words;
      fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(i));
      if (known.contains(fewer)) {
        return true;
      }
    }
    return false;
  };
  return known.size() > 3 && 2 * std::ranges::count_if(known, extends_another) > std::ssize(known);
}

/// Whether the parts between the separators are labels. Nothing if the cells do not show it.
std::optional<bool> parts_are_labels(Cells cells, const std::string& separator, bool plural) {
  const std::unordered_set<std::string_view> whole(cells.begin(), cells.end());
  std::unordered_map<std::string_view, std::size_t> uses;
  std::size_t compounds = 0;
  std::size_t all_alone = 0;
  std::size_t some_alone = 0;
  bool numbers = true;
  for (const std::string_view cell : cells) {
    const auto parts = labels_in(cell, separator);
    const auto alone =
        std::ranges::count_if(parts, [&](auto part) { return whole.contains(part); });
    for (const std::string_view part : parts) {
      ++uses[part];
      numbers = numbers && to_integer(part) && (part.size() == 1 || part[0] != '0');
    }
    if (parts.size() > 1) {
      ++compounds;
      all_alone += alone == std::ssize(parts) ? 1U : 0U;
      some_alone += alone > 0 ? 1U : 0U;
    }
  }
  if (numbers || all_alone == compounds ||
      (separator == " " ? plural && build_on_each_other(cells) : 2 * some_alone >= compounds)) {
    return true;
  }
  const auto shared = static_cast<std::size_t>(
      std::ranges::count_if(uses, [](const auto& use) { return use.second > 1; }));
  // Among many names, a few such as "hot dog" contain another.
  const bool doubtful = separator != " " || all_alone > 0 || 3 * some_alone > compounds ||
                        2 * shared >= uses.size() || (plural && shared > 0);
  return doubtful ? std::nullopt : std::optional(false);
}

/// Such as "0.5", "-1,5" or "1,05". No list of classes has a point, a sign or a leading zero.
bool is_plainly_a_fraction(std::string_view cell) {
  const std::size_t comma = cell.find(',');
  if (comma == std::string_view::npos) {
    return to_number(cell) && !to_integer(cell);
  }
  return to_number(cell, ',') &&
         (cell[0] == '-' || (cell.substr(comma).starts_with(",0") && cell.size() > comma + 2));
}

/// Throws Refusal for cells such as "12.5%", "3.2 kg" or "$4.99", which all have one unit. As
/// classes they would lose their order, and "12.5%" could be either of two numbers.
void check_no_unit(Cells cells) {
  constexpr std::string_view kDigits = "0123456789";
  std::set<std::pair<std::string_view, std::string_view>> units;
  std::string_view fraction;
  for (const std::string_view cell : cells) {
    const std::size_t start = cell.find_first_of("-0123456789");
    const std::size_t end = cell.find_last_of(kDigits) + 1;
    const std::string_view number = start < end ? cell.substr(start, end - start) : "";
    // "v1.5" is a name.
    if (!to_number(number, ',') || !words_of(cell.substr(0, start)).empty() || is_list(cell)) {
      return;
    }
    if (number != cell) {
      units.emplace(trimmed(cell.substr(0, start)), trimmed(cell.substr(end)));
    }
    fraction = number != cell && !to_integer(number, ',') ? cell : fraction;
  }
  if (units.size() == 1 && !fraction.empty()) {
    fail_with({as_type("If the labels are classes", LabelType::single)},
              "labels such as {} are numbers with a unit. To use them as regression targets, "
              "remove the unit from the table",
              excerpt(fraction));
  }
}

bool is_plural(std::string_view heading) {
  const std::vector<std::string> words = words_of(heading);
  return !words.empty() && words.back().ends_with('s') && !words.back().ends_with("ss") &&
         !words.back().ends_with("is") && words.back() != "species";
}

/// For a column of numbers, some of which have a point or a comma.
CellType type_of_numbers(const SheetColumn& column, Cells cells, bool plural) {
  const auto is_grouped = [&](auto cell) { return could_be_grouped(cell, column.delimiter); };
  const auto is_fraction = [](auto cell) { return to_number(cell, ',') && !to_integer(cell, ','); };
  const auto grouped = std::ranges::find_if(cells, is_grouped);
  if (grouped != cells.end()) {
    const char mark = (*grouped)[grouped->size() - 4];
    const auto shows_the_mark = [&](std::string_view cell) {
      return cell.find(mark) != std::string_view::npos && !is_grouped(cell);
    };
    if (std::ranges::none_of(cells, shows_the_mark)) {
      fail_with({as_type("If it is a decimal number", LabelType::real)},
                "the label {} could have a decimal mark or a thousands separator. If it is a "
                "thousands separator, remove it from the table",
                excerpt(*grouped));
    }
  }
  if (const std::string_view example = example_with(cells, ",");
      !example.empty() && (column.delimiter != ';' || plural) &&
      std::ranges::none_of(cells, is_plainly_a_fraction)) {
    fail_with({as_type("If it is a decimal number", LabelType::real), as_several(",")},
              "the label {} could be a decimal number or two classes", excerpt(example));
  }
  return {std::ranges::any_of(cells, is_fraction) ? LabelType::real : LabelType::single, {}, true};
}

}  // namespace

CellType find_cell_type(const SheetColumn& column, Cells cells, const SourceOptions& options) {
  std::vector<std::string_view> given;
  std::ranges::copy_if(cells, std::back_inserter(given), std::not_fn(is_missing));
  const auto is_number = [](auto cell) { return to_number(cell, ',').has_value(); };
  const auto numbers = static_cast<std::size_t>(std::ranges::count_if(given, is_number));
  const bool numeric = numbers > 0 && numbers == given.size();
  if (options.label_type == LabelType::single || options.label_type == LabelType::real) {
    return {*options.label_type, {}, numeric};
  }
  if (options.label_separator) {
    return {LabelType::multi, *options.label_separator, numeric};
  }
  const bool plural = is_plural(column.heading);
  // A few words among fractions are slips, which the rows report.
  if (!options.label_type && (numeric || (2 * numbers >= given.size() &&
                                          std::ranges::any_of(given, is_plainly_a_fraction)))) {
    return type_of_numbers(column, given, plural);
  }
  if (!options.label_type) {
    check_no_unit(given);
  }
  const bool lists = std::ranges::any_of(given, is_list);
  std::erase_if(given, is_list);
  for (const std::string separator : {"|", ";", ",", " "}) {
    const std::string_view example = example_with(given, separator);
    if (example.empty()) {
      continue;
    }
    const bool certain = options.label_type || separator == "|" || separator == ";";
    const auto several = certain ? true : parts_are_labels(given, separator, plural);
    if (!several) {
      std::vector remedies = {as_type("If the cell is one class name", LabelType::single),
                              as_several(separator)};
      if (separator == " " && !plural) {
        std::ranges::reverse(remedies);
      }
      fail_with(remedies, "the label {} could be the name of one class or a list of several",
                excerpt(example));
    }
    if (*several) {
      return {LabelType::multi, separator, numeric};
    }
  }
  return {lists || options.label_type ? LabelType::multi : LabelType::single, {}, numeric};
}

}  // namespace dlcache
