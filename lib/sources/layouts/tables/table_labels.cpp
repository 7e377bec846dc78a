#include "sources/layouts/tables/table_labels.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "sources/layouts/tables/table_cells.hpp"
#include "sources/layouts/tables/table_columns.hpp"
#include "sources/layouts/tables/table_label_type.hpp"
#include "sources/paths.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

constexpr std::array kSpreadsheetErrors = {"#DIV/0!", "#NAME?", "#NULL!",
                                           "#NUM!",   "#REF!",  "#VALUE!"};
constexpr float kNoLabel = std::numeric_limits<float>::quiet_NaN();

float real_of(std::string_view cell) {
  const auto number = to_number(cell, ',');
  if (!number) {
    fail("the label {} is not a number below 10^15", excerpt(cell));
  }
  return static_cast<float>(*number);
}

/// Empty for no class.
std::string class_in(std::string_view cell, bool numeric) {
  if (is_among(std::array{"", "NaN", "#N/A", "-1"}, cell) || (numeric && is_missing(cell))) {
    return {};
  }
  if (is_among(kSpreadsheetErrors, cell)) {
    fail("the label {} is a spreadsheet error value", excerpt(cell));
  }
  // "1.0" and "1E+00" are 1, but "007" is a name.
  if (cell.find_first_of(".,+", cell.starts_with('+') ? 1 : 0) != std::string_view::npos) {
    if (const auto whole = to_integer(cell, ',')) {
      return *whole == -1 ? "" : std::to_string(*whole);
    }
  }
  return checked_name(cell);
}

std::int64_t read_cell(std::string_view cell, const CellType& form, TableLabels& labels) {
  TableLabels::Value value;
  if (form.signs && to_integer(cell) == -1) {
    return labels.only("-1");
  }
  if (form.type == LabelType::real ? is_missing(cell) : class_in(cell, form.numeric).empty()) {
    return TableLabels::kNone;
  }
  if (form.type == LabelType::single) {
    return labels.only(class_in(cell, form.numeric));
  }
  if (form.type == LabelType::real) {
    value.push_back({0, real_of(cell)});
  } else {
    for (const std::string_view part : labels_in(cell, form.separator)) {
      if (to_number(part) && !to_integer(part)) {
        fail(
            "the label {} contains decimal numbers, which cannot be classes. Put each number in "
            "its own column",
            excerpt(cell));
      }
      if (const std::string name = class_in(part, form.numeric); !name.empty()) {
        value.push_back({labels.add_name(name), 1});
      }
    }
    std::ranges::sort(value, {}, &TargetEntry::index);
    const auto repeats = std::ranges::unique(value, {}, &TargetEntry::index);
    value.erase(repeats.begin(), repeats.end());
  }
  labels.values.push_back(std::move(value));
  return std::ssize(labels.values) - 1;
}

void read_column(const Sheet& sheet, const SheetColumn& column, const SourceOptions& options,
                 TableLabels& labels) {
  std::vector<std::string_view> cells;
  std::vector<std::size_t> cell_of(sheet.size());
  {
    std::unordered_map<std::string_view, std::size_t> seen;
    for (std::size_t row = 0; row < sheet.size(); ++row) {
      const auto [found, is_new] = seen.try_emplace(column[row], cells.size());
      if (is_new) {
        cells.push_back(column[row]);
      }
      cell_of[row] = found->second;
    }
  }
  CellType form = find_cell_type(column, cells, options);
  const auto has = [&](auto test) { return std::ranges::any_of(cells, test); };
  form.signs = form.type == LabelType::single &&
               has([](auto cell) { return to_integer(cell) == 1; }) && !has([](auto cell) {
                 return !is_missing(cell) && std::abs(to_integer(cell).value_or(0)) != 1;
               });
  labels.type = form.type;
  if (form.type == LabelType::real) {
    labels.names = {column.name()};
  }
  std::vector<std::int64_t> values(cells.size(), TableLabels::kNone);
  std::map<std::size_t, std::string> problems;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    try {
      values[i] = read_cell(cells[i], form, labels);
    } catch (const Error& error) {
      problems.emplace(i, error.what());
    }
  }
  for (std::size_t row = 0; row < sheet.size(); ++row) {
    labels.rows[row] = values[cell_of[row]];
    if (const auto problem = problems.find(cell_of[row]); problem != problems.end()) {
      labels.problems.emplace(row, problem->second);
    }
  }
}

/// Where no cell says 0, an empty cell or -1 stands for it. Otherwise an empty cell is unknown.
bool has_zeros(const Sheet& sheet, std::span<const std::size_t> columns) {
  return std::ranges::any_of(columns, [&](std::size_t column) {
    return std::ranges::any_of(sheet.columns[column].sample(),
                               [](auto cell) { return !to_flag(cell).value_or(true); });
  });
}

/// `zeros` is what `has_zeros` says.
bool flag_of(std::string_view cell, bool zeros) {
  const std::optional<bool> flag = to_flag(cell);
  if (!flag && (cell != "-1" || zeros)) {
    fail("the label {} is neither 0 nor 1", excerpt(cell));
  }
  return flag.value_or(false);
}

/// Each column is a class or a real value. A class that a table has no column for is absent.
void read_columns(const Sheet& sheet, std::span<const std::size_t> columns, bool flags,
                  TableLabels& labels) {
  const bool zeros = flags && has_zeros(sheet, columns);
  TableLabels::Value value;
  for (std::size_t row = 0; row < sheet.size(); ++row) {
    value.clear();
    bool labelled = false;
    try {
      for (std::uint32_t i = 0; i < columns.size(); ++i) {
        const std::string_view cell = sheet.columns[columns[i]][row];
        const bool missing = is_missing(cell);
        labelled = labelled || !missing;
        if (missing && zeros && sheet.table_of(row).places.contains(columns[i])) {
          value.push_back({i, kNoLabel});
        } else if (!missing && !flags) {
          value.push_back({i, real_of(cell)});
        } else if (!missing && flag_of(cell, zeros)) {
          value.push_back({i, 1});
        }
      }
    } catch (const Error& error) {
      labels.problems.emplace(row, error.what());
      continue;
    }
    if (labelled && flags && value.size() == 1 && value[0].value == 1) {
      labels.rows[row] = labels.only(labels.names[value[0].index]);
    } else if (labelled) {
      labels.rows[row] = std::ssize(labels.values);
      labels.values.push_back(value);
    }
  }
}

void read_several(const Sheet& sheet, std::span<const std::size_t> columns,
                  std::optional<LabelType> type, TableLabels& labels) {
  const auto is_flag = [&](std::size_t column) { return holds_flags(sheet.columns[column]); };
  const bool flags = type ? type != LabelType::real : std::ranges::all_of(columns, is_flag);
  for (const std::size_t column : columns) {
    const SheetColumn& own = sheet.columns[column];
    const std::string name =
        own.heading.empty() ? std::to_string(labels.names.size()) : own.heading;
    const std::size_t count = labels.names.size();
    if (labels.add_name(name) != count) {
      fail("in {}, two label columns are called {}", sheet.names(), excerpt(name));
    }
  }
  labels.in_order = true;
  read_columns(sheet, columns, flags, labels);
  bool one_hot = flags && type != LabelType::multi;
  for (std::size_t row = 0; row < sheet.size() && one_hot; ++row) {
    if (labels.rows[row] != TableLabels::kNone && labels.class_of(row).empty()) {
      one_hot = type == LabelType::single;
      if (one_hot) {
        labels.rows[row] = TableLabels::kNone;
        labels.problems.emplace(row, "the row does not have exactly one class");
      }
    }
  }
  labels.type = flags ? LabelType::multi : LabelType::real;
  labels.type = one_hot ? LabelType::single : labels.type;
}

/// If each cell is a vector such as "[0, 1, 0]" or "0.5 1.5", a sheet with a column for each of its
/// elements. Other whole numbers are the numbers of classes.
std::optional<Sheet> split_vectors(const Sheet& sheet, const SheetColumn& column) {
  Sheet parts;
  bool flags = true;
  bool fractions = false;
  for (std::size_t row = 0; row < column.size(); ++row) {
    const std::string_view cell = column[row];
    if (is_missing(cell)) {
      continue;
    }
    const auto elements = tokens_of(cell, " ,;|[]()");
    // "0,5" and "1,234.5" are single numbers.
    const bool one_number =
        elements.size() == 2 && cell.find_first_of(" ;|[(") == std::string::npos;
    if (elements.size() < 2 || elements.size() > kMaxColumns || one_number ||
        (!parts.columns.empty() && parts.columns.size() != elements.size())) {
      return std::nullopt;
    }
    parts.columns.resize(elements.size());
    for (std::size_t i = 0; i < elements.size(); ++i) {
      if (!to_number(elements[i])) {
        return std::nullopt;
      }
      flags = flags && to_flag(elements[i]);
      fractions = fractions || !to_integer(elements[i]);
      parts.columns[i].set(row, elements[i]);
    }
  }
  if (parts.columns.empty() || (!flags && !fractions)) {
    return std::nullopt;
  }
  parts.tables.emplace_back().end = sheet.size();
  parts.lines = sheet.lines;
  return parts;
}

}  // namespace

std::uint32_t TableLabels::add_name(const std::string& name) {
  const auto [found, is_new] = indices_.try_emplace(name, names.size());
  if (is_new) {
    names.push_back(name);
  }
  return found->second;
}

std::int64_t TableLabels::only(const std::string& name) {
  const auto [found, is_new] = singles_.try_emplace(add_name(name), values.size());
  if (is_new) {
    values.push_back({{found->first, 1}});
  }
  return found->second;
}

std::string_view TableLabels::class_of(std::size_t row) const {
  if (rows[row] == kNone || type == LabelType::real) {
    return {};
  }
  const Value& value = values[static_cast<std::size_t>(rows[row])];
  return value.size() == 1 && value[0].value == 1 ? std::string_view(names[value[0].index]) : "";
}

bool TableLabels::are_equal(std::int64_t one, std::int64_t other) const {
  const auto bits = [](TargetEntry entry) { return std::bit_cast<std::uint64_t>(entry); };
  return one == other ||
         (one != kNone && other != kNone &&
          std::ranges::equal(values[static_cast<std::size_t>(one)],
                             values[static_cast<std::size_t>(other)], {}, bits, bits));
}

TableLabels read_labels(const Sheet& sheet, std::span<const std::size_t> columns,
                        const SourceOptions& options) {
  TableLabels labels;
  labels.rows.assign(sheet.size(), TableLabels::kNone);
  if (columns.size() > 1) {
    read_several(sheet, columns, options.label_type, labels);
  } else if (!columns.empty()) {
    const SheetColumn& column = sheet.columns[columns[0]];
    if (const auto parts = options.label_separator ? std::nullopt : split_vectors(sheet, column)) {
      std::vector<std::size_t> all(parts->columns.size());
      std::iota(all.begin(), all.end(), std::size_t{0});
      read_several(*parts, all, options.label_type, labels);
      return labels;
    }
    try {
      read_column(sheet, column, options, labels);
    } catch (const Refusal& refusal) {
      fail_with(refusal.remedies(), "in the column {} of {}, {}", excerpt(column.name()),
                sheet.names(), refusal.what());
    }
  }
  return labels;
}

}  // namespace dlcache
