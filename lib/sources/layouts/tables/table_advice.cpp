#include "sources/layouts/tables/table_advice.hpp"

#include <algorithm>
#include <ranges>

#include "sources/layouts/tables/table_cells.hpp"
#include "sources/layouts/tables/table_columns.hpp"
#include "sources/layouts/tables/table_labels.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

/// Appends what reads these columns as the labels, if anything does.
void offer(const Sheet& sheet, std::span<const std::size_t> columns, const SourceOptions& options,
           std::vector<Remedy>& remedies) {
  const std::string option = option_for(sheet, columns);
  const Remedy plain{"If the label is " + excerpt(option), {{"label_column", option}}};
  try {
    if (read_labels(sheet, columns, options).problems.empty()) {
      remedies.push_back(plain);
    }
  } catch (const Error& error) {
    // Their purposes all start with "If".
    for (Remedy further : remedies_of(error)) {
      further.purpose = plain.purpose + " and" + further.purpose.substr(2);
      further.options.emplace("label_column", option);
      remedies.push_back(std::move(further));
    }
  }
}

}  // namespace

std::string option_for(const Sheet& sheet, std::span<const std::size_t> columns) {
  std::string option;
  for (const std::size_t index : columns) {
    const SheetColumn& column = sheet.columns[index];
    const bool unique = columns.size() > 1 || sheet.try_find(column.name()) == index;
    option +=
        (option.empty() ? "" : ",") + (unique ? column.name() : std::to_string(column.number));
  }
  return option;
}

void refuse_regions(const Sheet& sheet, std::string_view kind, std::vector<Remedy> remedies) {
  fail_with(std::move(remedies),
            "{} contains {} in a form that dlcache cannot read. Write one row for each box, with "
            "the columns xmin, ymin, xmax and ymax, or convert the labels to COCO",
            sheet.names(), kind);
}

void refuse_columns(const Sheet& sheet, std::span<const std::size_t> columns, std::string_view role,
                    const std::string& option) {
  constexpr std::size_t kMaxRemedies = 10;
  std::vector<std::string> names;
  std::vector<Remedy> remedies;
  for (const std::size_t column : columns.first(std::min(columns.size(), kMaxRemedies))) {
    names.push_back(sheet.columns[column].name());
    remedies.insert(remedies.begin(),
                    {"If it is the column " + excerpt(names.back()), {{option, names.back()}}});
  }
  fail_with(remedies, "in {}, any of the columns {} could be {}", sheet.names(), quote_all(names),
            role);
}

Remedy without_labels() {
  return {"To store the columns as plain fields, with no label", {{"label_type", "none"}}};
}

std::vector<Remedy> label_choices(const Sheet& sheet, std::span<const std::size_t> columns,
                                  const SourceOptions& options) {
  constexpr std::size_t kMaxOffered = 12;
  const auto pairs = repeated_rows(sheet);
  // A column in which an image's rows disagree would be refused.
  std::vector<std::size_t> steady;
  std::ranges::copy_if(columns, std::back_inserter(steady), [&](std::size_t i) {
    const SheetColumn& column = sheet.columns[i];
    return std::ranges::all_of(
        pairs, [&](auto rows) { return column[rows.first] == column[rows.second]; });
  });
  if (steady.empty()) {
    steady.assign(columns.begin(), columns.end());
  }
  std::vector<std::size_t> flags;
  std::vector<std::size_t> reals;
  for (const std::size_t i : steady) {
    if (holds_flags(sheet.columns[i])) {
      flags.push_back(i);
    } else if (holds_fractions(sheet.columns[i])) {
      reals.push_back(i);
    }
  }
  std::vector<std::size_t> unlikely;
  std::ranges::copy_if(steady, std::back_inserter(unlikely), [&](std::size_t i) {
    const SheetColumn& column = sheet.columns[i];
    const bool in_group = flags.size() > 1 && std::ranges::binary_search(flags, i);
    const bool constant =
        std::ranges::all_of(std::views::iota(std::size_t{0}, column.size()),
                            [&](std::size_t row) { return column[row] == column[0]; });
    return in_group || constant || is_record(column) ||
           (!holds_numbers(column) && never_repeats(column));
  });
  std::ranges::stable_sort(steady, {},
                           [&](std::size_t i) { return std::ranges::binary_search(unlikely, i); });
  steady.resize(std::min(steady.size(), kMaxOffered));
  std::vector<Remedy> remedies = {without_labels()};
  if (reals.size() > 1) {
    offer(sheet, reals, options, remedies);
  }
  for (const std::size_t i : steady | std::views::reverse) {
    offer(sheet, std::array{i}, options, remedies);
  }
  if (flags.size() > 1) {
    offer(sheet, flags, options, remedies);
  }
  return remedies;
}

std::vector<std::pair<std::size_t, std::size_t>> repeated_rows(const Sheet& sheet) {
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  for (const SheetTable& table : sheet.tables) {
    std::unordered_map<std::string_view, std::size_t> first;
    for (std::size_t row = table.begin; row < table.end; ++row) {
      if (const auto [found, is_new] = first.try_emplace(sheet.paths[row], row); !is_new) {
        pairs.emplace_back(found->second, row);
      }
    }
  }
  return pairs;
}

}  // namespace dlcache
