#include "sources/layouts/mask_colors.hpp"

#include "sources/paths.hpp"
#include "sources/table.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

constexpr std::size_t kMostColors = 65536;
constexpr std::array kTotals = {"total",  "totals",   "grandtotal", "sum",    "summe",
                                "gesamt", "ergebnis", "totale",     "totaal", "合計",
                                "合计",   "总计",     "합계"};

class ColorReader {
 public:
  explicit ColorReader(const Row& header)
      : names_(header.columns(std::array{"name", "class", "classname", "label"})),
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

  /// Rows with the same name are one class.
  void add(const Row& row, SourceSummary& summary) {
    if (row.width() > width_) {
      fail("the row has {} cells, but the header has {}", row.width(), width_);
    }
    check_not_a_total(row);
    const auto [entry, is_new] = values_.emplace(checked_name(row.cell(names_[0])), values_.size());
    const auto& [name, value] = *entry;
    if (value >= kMostColors) {
      fail("there are more than {} classes", kMostColors);
    }
    if (!indices_.empty() &&
        to_integer(row.cell(indices_[0]), ',') != static_cast<std::int64_t>(value)) {
      fail(
          "the class is numbered {}, but by its place in the table it is {}. Order the rows from "
          "0, or remove the numbers",
          excerpt(row.cell(indices_[0])), value);
    }
    if (is_new) {
      summary.classes.push_back(name);
    }
    if (summary.kinds.mask_colors.emplace(color_of(row), static_cast<std::uint16_t>(value))
            .first->second != value) {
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
          "{} is the sum of the rows above, as a spreadsheet adds it. Remove the row or, if it is "
          "a class, rename it",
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
        fail("{} is not a level from 0 to 255", excerpt(row.cell(column)));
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

}  // namespace

void read_mask_colors(const Path& table, SourceSummary& summary) {
  std::optional<ColorReader> reader;
  read_table(
      table, [](const Row& row) { return ColorReader(row).fits(); },
      [&](const Row& row) {
        if (reader) {
          reader->add(row, summary);
        } else {
          reader.emplace(row);
        }
      });
  if (summary.classes.empty()) {
    fail("{} needs the header name,r,g,b or name,color, and a row for each class",
         quote(table.native()));
  }
}

}  // namespace dlcache
