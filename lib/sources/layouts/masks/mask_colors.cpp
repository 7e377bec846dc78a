#include "sources/layouts/masks/mask_colors.hpp"

#include "sources/paths.hpp"
#include "sources/table.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

constexpr std::size_t kMaxClasses = 65536;
constexpr std::array kTotals = {"total",  "totals",   "grandtotal", "sum",    "summe",
                                "gesamt", "ergebnis", "totale",     "totaal", "合計",
                                "合计",   "总计",     "합계"};

class ColorReader {
 public:
  explicit ColorReader(const Row& header)
      : names_(header.columns(
            std::array{"name", "names", "class", "classname", "classnames", "label", "labelname"})),
        indices_(header.columns(std::array{"index", "id", "value"})),
        hex_(header.columns(std::array{"color", "colour", "hex"})),
        width_(header.cells.size()) {
    for (const auto& names : {std::array{"r", "red"}, {"g", "green"}, {"b", "blue"}}) {
      std::ranges::copy(header.columns(names), std::back_inserter(rgb_));
    }
  }

  [[nodiscard]] bool fits() const {
    return names_.size() == 1 && (rgb_.size() == 3 || hex_.size() == 1);
  }

  [[nodiscard]] bool has_levels() const { return rgb_.size() == 3; }

  /// Rows with the same name are one class.
  void add(const Row& row, ClassTable& table) {
    if (row.width() > width_) {
      fail("the row has {}, but the header has {}", counted(row.width(), "cell"), width_);
    }
    check_not_a_total(row);
    const auto [entry, is_new] = values_.emplace(checked_name(row.cell(names_[0])), values_.size());
    const auto& [name, value] = *entry;
    if (value >= kMaxClasses) {
      fail("there are more than {} classes", kMaxClasses);
    }
    if (!indices_.empty() &&
        to_integer(row.cell(indices_[0]), ',') != static_cast<std::int64_t>(value)) {
      fail(
          "the class is numbered {}, but its position in the table makes it class {}. Sort the "
          "rows by number, starting from 0, or remove the numbers",
          excerpt(row.cell(indices_[0])), value);
    }
    if (is_new) {
      table.classes.push_back(name);
    }
    if (table.colors.emplace(color_of(row), static_cast<std::uint16_t>(value)).first->second !=
        value) {
      fail("an earlier class has the same colour");
    }
  }

 private:
  /// Neither sign is enough: receipts have a class "total", and VOC's fourth colour is such a sum.
  void check_not_a_total(const Row& row) {
    bool sums = rgb_.size() == 3;
    for (std::size_t i = 0; sums_.size() == rgb_.size() && i < sums_.size(); ++i) {
      const std::int64_t level = to_integer(row.cell(rgb_[i]), ',').value_or(-1);
      sums = sums && level == sums_.at(i);
      sums_.at(i) += level;
    }
    if (sums && values_.size() > 1 && is_among(kTotals, heading(row.cell(names_[0])))) {
      fail(
          "the row {} looks like a spreadsheet's total of the rows above. Delete the row, or "
          "rename it if it is a class",
          excerpt(row.cell(names_[0])));
    }
  }

  [[nodiscard]] std::uint32_t color_of(const Row& row) const {
    if (rgb_.size() != 3) {
      std::string_view digits = row.cell(hex_[0]);
      digits.remove_prefix(digits.starts_with('#') ? 1 : 0);
      const auto color = parse_number<std::uint32_t>(digits, 16);
      if (digits.size() != 6 || !color) {
        fail("{} is not a colour such as #80ff00", excerpt(row.cell(hex_[0])));
      }
      return *color;
    }
    std::uint32_t color = 0;
    for (const std::size_t column : rgb_) {
      const std::int64_t level = to_integer(row.cell(column), ',').value_or(-1);
      if (level < 0 || level > 255) {
        fail("{} is not a colour value from 0 to 255", excerpt(row.cell(column)));
      }
      color = (color << 8U) | static_cast<std::uint32_t>(level);
    }
    return color;
  }

  std::vector<std::size_t> names_;
  std::vector<std::size_t> indices_;
  std::vector<std::size_t> hex_;
  std::vector<std::size_t> rgb_;
  std::size_t width_;
  std::array<std::int64_t, 3> sums_ = {};
  std::map<std::string, std::size_t> values_;
};

bool is_color_header(const Row& row) { return ColorReader(row).fits(); }

/// A line of CVAT's "name:r,g,b:parts:actions" or of CamVid's "r g b name", as a row of name, red,
/// green and blue.
std::optional<Row> row_of(std::string_view line) {
  const auto take = [&](std::string_view marks) {
    const std::string_view cell = line.substr(0, line.find_first_of(marks));
    line = trimmed(line.substr(std::min(cell.size() + 1, line.size())));
    return std::string(trimmed(cell));
  };
  const auto has_levels = [](const Row& row) {
    return std::ranges::all_of(std::span(row.cells).subspan(1), [](const std::string& cell) {
      return to_integer(cell).has_value();
    });
  };
  const std::string_view whole = line;
  if (Row row = {0, ',', {take(":"), take(","), take(","), take(":")}}; has_levels(row)) {
    return row;
  }
  line = whole;
  Row row = {0, ',', {{}, take(" \t"), take(" \t"), take(" \t")}};
  row.cells[0] = line;
  const bool named = !line.empty() && !to_number(take(" \t"));
  return named && has_levels(row) ? std::optional(row) : std::nullopt;
}

bool has_color_lines(std::string_view start) {
  std::string_view line;
  while (!start.empty() && (line.empty() || line.starts_with('#'))) {
    line = trimmed(take_line(start));
  }
  return row_of(line).has_value();
}

ClassTable read_color_lines(const Path& file) {
  ClassTable table;
  ColorReader reader(Row{0, ',', {"name", "r", "g", "b"}});
  for_each_line(read_text(file, kMaxLabelFileBytes), [&](std::string_view line, std::int64_t at) {
    try {
      if (const auto row = line.starts_with('#') ? std::nullopt : row_of(line)) {
        reader.add(*row, table);
      } else if (!line.starts_with('#')) {
        fail("{} does not have the same form as the first line, which is a class and its colour",
             excerpt(line));
      }
    } catch (const Error& error) {
      fail_at(file, at, error.what());
    }
  });
  return table;
}

}  // namespace

bool is_color_table(const Path& file) {
  constexpr std::size_t kStartBytes = 4096;
  const std::string start = read_start(file, kStartBytes);
  // A table of samples may have a column "color" too, but that holds words.
  const auto has_colors = [&](const Row& row) {
    const ColorReader reader(row);
    return reader.fits() && (reader.has_levels() || start.find('#') != std::string::npos);
  };
  return has_color_lines(start) || has_table(file, has_colors);
}

ClassTable read_color_table(const Path& file) {
  ClassTable table;
  std::optional<ColorReader> reader;
  const bool has_header = read_table(file, is_color_header, [&](const Row& row) {
    if (reader) {
      reader->add(row, table);
    } else {
      reader.emplace(row);
    }
  });
  if (!has_header && has_color_lines(read_start(file))) {
    table = read_color_lines(file);
  }
  if (table.classes.empty()) {
    fail("{} must have the header name,r,g,b or name,color, and a row for each class",
         quote(file.native()));
  }
  return table;
}

}  // namespace dlcache
