#include "sources/layouts/tables/table_fields.hpp"

#include <set>

#include "sources/layouts/tables/table_cells.hpp"
#include "sources/paths.hpp"
#include "sources/spelling.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

/// Larger whole numbers are names, such as product codes.
constexpr std::int64_t kMaxNumberedClasses = 65536;
constexpr std::size_t kMaxFields = 1024;
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
/// Caches, batches and views give these a meaning.
constexpr std::array kReservedNames = {
    "image",           "label", "mask",  "original_size", "index",      "matrix",    "instance",
    "instance_counts", "video", "scene", "boxes",         "categories", "keypoints", "polygons"};

/// Labels that are all small whole numbers keep their values.
std::map<std::string, std::int64_t> number_classes(std::vector<std::string> names, ClassOrder order,
                                                   SourceSummary& summary) {
  std::ranges::sort(names);
  std::map<std::string, std::int64_t> numbers;
  std::int64_t count = 0;
  for (const std::string& name : names) {
    const std::int64_t value = to_integer(name).value_or(-1);
    if (value >= 0 && value < kMaxNumberedClasses && std::to_string(value) == name) {
      numbers[name] = value;
      count = std::max(count, value + 1);
    }
  }
  if (numbers.size() == names.size()) {
    while (std::ssize(summary.classes) < count) {
      summary.classes.push_back(std::to_string(summary.classes.size()));
    }
    return numbers;
  }
  if (!numbers.empty()) {
    const auto odd =
        std::ranges::find_if(names, [&](const auto& name) { return !numbers.contains(name); });
    summary.notices.push_back(
        fmt::format("the label {} is not a plain whole number below {}, so all labels are treated "
                    "as class names. A label such as {} may therefore get a different class index",
                    excerpt(*odd), kMaxNumberedClasses, excerpt(numbers.begin()->first)));
  }
  summary.classes = std::move(names);
  return sort_classes(summary.classes, order);
}

/// Nothing unless the number is written back as the cell has it.
std::optional<std::int64_t> exact_integer(std::string_view cell) {
  const auto number = parse_number<std::int64_t>(cell);
  return number && std::to_string(*number) == cell ? number : std::nullopt;
}

/// Nothing for a cell such as "007", "+49" or "12E3", or one with more digits than a float64 has.
std::optional<double> exact_real(std::string_view cell, char delimiter) {
  constexpr std::size_t kMaxDigits = 17;
  std::string text(cell);
  if (delimiter == ';' || delimiter == '\t') {
    std::ranges::replace(text, ',', '.');
  }
  const std::string_view digits = std::string_view(text).substr(text.starts_with('-') ? 1 : 0);
  const bool scientific = digits.find_first_of("+-") != std::string_view::npos;
  const bool padded = digits.size() > 1 && digits[0] == '0' && digits[1] != '.';
  const std::size_t zeros = std::min(digits.find_first_not_of("0."), digits.size());
  const bool plain = digits.find_first_not_of("0123456789.") == std::string_view::npos &&
                     digits.size() - zeros <= kMaxDigits + 1;
  if (padded || (!plain && !scientific)) {
    return std::nullopt;
  }
  return scientific ? parse_number<double>(text) : to_number(text);
}

Field field_of(std::string name, const SheetColumn& column, std::size_t items) {
  bool integers = column.size() == items;
  bool reals = true;
  bool grouped = false;
  bool shows_the_mark = false;
  for (std::size_t row = 0; row < column.size() && (integers || reals); ++row) {
    const std::string_view cell = column[row];
    integers = integers && exact_integer(cell);
    reals = reals && (is_missing(cell) || exact_real(cell, column.delimiter));
    if (cell.find_first_of(".,") != std::string_view::npos) {
      (could_be_grouped(cell, column.delimiter) ? grouped : shows_the_mark) = true;
    }
  }
  if (integers || (reals && (!grouped || shows_the_mark) && !column.sample().empty())) {
    return fields::array(std::move(name), integers ? DType::int64 : DType::float64, {});
  }
  return fields::text(std::move(name));
}

template <typename T>
std::string bytes_of(T value) {
  const auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
  return {bytes.begin(), bytes.end()};
}

std::string value_of(const Field& field, std::string_view cell, char delimiter) {
  if (field.kind == Kind::text) {
    return std::string(cell);
  }
  if (field.dtype == DType::int64) {
    return bytes_of(exact_integer(cell).value_or(0));
  }
  return bytes_of(exact_real(cell, delimiter).value_or(kNan));
}

/// A column is called by its heading, or else "column_" and its heading or its number.
std::string field_name(const SheetColumn& column, std::set<std::string>& taken) {
  std::string name = column.heading;
  if (name.empty()) {
    name = fmt::format("column_{}", column.number);
  } else if (is_among(kReservedNames, name)) {
    name = "column_" + name;
  }
  // A batch has "text_offsets" beside "text".
  while (name.ends_with("_offsets") || !taken.insert(name).second) {
    name += fmt::format("_{}", column.number);
  }
  return name;
}

}  // namespace

std::vector<std::uint32_t> number_names(const TableLabels& labels, ClassOrder order,
                                        SourceSummary& summary) {
  std::vector<std::uint32_t> numbers;
  if (labels.in_order || labels.type == LabelType::real) {
    (labels.type == LabelType::real ? summary.name_lists["label_names"] : summary.classes) =
        labels.names;
    while (numbers.size() < labels.names.size()) {
      numbers.push_back(static_cast<std::uint32_t>(numbers.size()));
    }
    return numbers;
  }
  const auto by_name = number_classes(labels.names, order, summary);
  for (const std::string& name : labels.names) {
    numbers.push_back(static_cast<std::uint32_t>(by_name.at(name)));
  }
  return numbers;
}

void store_labels(const TableLabels& labels, ClassOrder order, Listing& listing) {
  if (labels.type == LabelType::none) {
    return;
  }
  SourceSummary& summary = listing.summary();
  const std::vector<std::uint32_t> numbers = number_names(labels, order, summary);
  const bool real = labels.type == LabelType::real;
  const std::int64_t length = std::ssize(real ? labels.names : summary.classes);
  const Field target = fields::target("label", real && length == 1 ? Shape() : Shape{length});
  if (labels.type == LabelType::single || length == 0) {
    summary.fields.add_label();
  } else {
    summary.fields.add(target);
  }
  std::vector<Path> unlabelled;
  TableLabels::Value value;
  for (std::size_t row = 0; row < labels.rows.size(); ++row) {
    SourceItem& item = listing.items[row];
    const bool labelled = labels.rows[row] != TableLabels::kNone;
    value.clear();
    if (labelled) {
      for (const auto [index, share] : labels.values[static_cast<std::size_t>(labels.rows[row])]) {
        value.push_back({numbers[index], share});
      }
    } else if (item.problem.empty()) {
      unlabelled.emplace_back(item.file);
    }
    if (summary.fields.has_label()) {
      item.label = value.empty() ? -1 : std::int64_t{value[0].index};
    } else {
      item.values.push_back(pack_target(target, labelled && !real ? 0 : kNan, value));
    }
  }
  listing.notice_paths(
      summary.fields.has_label() ? "stored the label -1 for" : "stored the label NaN for",
      unlabelled, "unlabelled image");
}

void store_columns(const Sheet& sheet, std::span<const std::size_t> columns, Listing& listing) {
  if (columns.size() > kMaxFields) {
    fail("{} would produce {} fields, but the limit is {}. Delete the columns that you do not need",
         sheet.names(), columns.size(), kMaxFields);
  }
  std::set<std::string> taken;
  for (SourceItem& item : listing.items) {
    item.values.reserve(item.values.size() + columns.size());
  }
  for (const std::size_t index : columns) {
    const SheetColumn& column = sheet.columns[index];
    const Field field = field_of(field_name(column, taken), column, listing.items.size());
    listing.summary().fields.add(field);
    for (std::size_t row = 0; row < listing.items.size(); ++row) {
      SourceItem& item = listing.items[row];
      item.values.push_back(value_of(field, column[row], column.delimiter));
      if (field.kind == Kind::text && item.problem.empty() && !is_utf8(column[row])) {
        item.problem = sheet.at_row(
            row,
            fmt::format("the cell {} is not UTF-8. Save the file as UTF-8", excerpt(column[row])));
      }
    }
  }
}

}  // namespace dlcache
