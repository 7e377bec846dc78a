#include "sources/layouts/tables/table_boxes.hpp"

#include <algorithm>

#include "sources/layouts/tables/table_advice.hpp"
#include "sources/layouts/tables/table_cells.hpp"
#include "sources/layouts/tables/table_columns.hpp"
#include "sources/layouts/tables/table_fields.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

constexpr std::array kCornerHeadings = {"xmin", "ymin", "xmax", "ymax"};

/// RetinaNet's table has no header. Its rows are a path, the corners and a class.
bool is_retinanet_table(const Sheet& sheet) {
  const auto has_its_name = [](const SheetTable& table) {
    return table.file.filename() == "_annotations.csv";
  };
  return sheet.columns.size() == kCornerHeadings.size() + 1 && !sheet.columns[0].has_header &&
         std::ranges::all_of(sheet.tables, has_its_name) &&
         std::ranges::all_of(std::span(sheet.columns).first<4>(), holds_numbers);
}

/// The one of `candidates` that has the classes. Nothing if there is none to choose from.
std::optional<std::size_t> choose_label(const Sheet& sheet, std::vector<std::size_t> candidates) {
  const auto rank = [&](std::size_t i) { return label_heading_rank(sheet.columns[i].heading); };
  if (candidates.empty()) {
    return std::nullopt;
  }
  const int best = rank(std::ranges::max(candidates, {}, rank));
  std::erase_if(candidates, [&](std::size_t i) { return rank(i) < best; });
  if (candidates.size() > 1) {
    refuse_columns(sheet, candidates, "the class of the boxes", "label_column");
  }
  return candidates[0];
}

float number_in(const SheetColumn& column, std::size_t row) {
  const std::string_view cell = column[row];
  const auto number = to_number(cell, ',');
  if (!number) {
    fail("{} in the column {} is not a number", excerpt(cell), excerpt(column.name()));
  }
  if (could_be_grouped(cell, column.delimiter)) {
    fail("{} is ambiguous, because its separator could be a decimal mark or a thousands separator",
         excerpt(cell));
  }
  return static_cast<float>(*number);
}

/// Nothing for the row of an image without boxes.
std::optional<BoxCorners> box_in(const Sheet& sheet, const BoxColumns& columns, std::size_t row) {
  const auto is_empty = [&](std::size_t i) { return is_missing(sheet.columns[i][row]); };
  if (std::ranges::all_of(columns.corners, is_empty)) {
    return std::nullopt;
  }
  const auto at = [&](std::size_t i) {
    return number_in(sheet.columns[columns.corners.at(i)], row);
  };
  const BoxCorners box = {{at(0), at(1)}, {at(2), at(3)}};
  if (box.high.x < box.low.x || box.high.y < box.low.y) {
    fail("the box's xmax or ymax is less than its xmin or ymin");
  }
  return box;
}

FrameSize size_in(const Sheet& sheet, const BoxColumns& columns, std::size_t row) {
  const auto side = [&](std::optional<std::size_t> column) {
    const auto number = column ? to_integer(sheet.columns[*column][row], ',') : std::nullopt;
    return static_cast<int>(std::clamp<std::int64_t>(number.value_or(0), 0, INT32_MAX));
  };
  return {side(columns.width), side(columns.height)};
}

}  // namespace

std::optional<BoxColumns> find_box_columns(const Sheet& sheet, std::optional<std::size_t> split,
                                           const SourceOptions& options) {
  if (options.label_type || options.label_separator) {
    return std::nullopt;
  }
  if (is_retinanet_table(sheet)) {
    return BoxColumns{{0, 1, 2, 3}, kCornerHeadings.size(), {}, {}, {}};
  }
  BoxColumns found;
  std::array<bool, 4> seen{};
  std::vector<std::size_t> rest;
  for (std::size_t i = 0; i < sheet.columns.size(); ++i) {
    const SheetColumn& column = sheet.columns[i];
    const std::string name = heading(column.heading);
    const auto corner = static_cast<std::size_t>(std::ranges::find(kCornerHeadings, name) -
                                                 kCornerHeadings.begin());
    if (corner < seen.size()) {
      found.corners.at(corner) = i;
      seen.at(corner) = true;
    } else if (name == "width" || name == "height") {
      (name == "width" ? found.width : found.height) = i;
    } else if (i != split && !column.is_empty() && !counts_rows(sheet, column)) {
      rest.push_back(i);
    }
  }
  if (std::ranges::count(seen, false) > 0) {
    return std::nullopt;
  }
  std::vector<std::size_t> candidates = rest;
  std::erase_if(candidates, [&](std::size_t i) {
    const SheetColumn& column = sheet.columns[i];
    return label_heading_rank(column.heading) == 0 &&
           (is_record(column) || holds_fractions(column));
  });
  found.label = options.label_column ? sheet.find(*options.label_column, "--label-column")
                                     : choose_label(sheet, candidates);
  for (const std::size_t i : rest) {
    if (i != found.label) {
      found.others.push_back(sheet.columns[i].name());
    }
  }
  return found;
}

void store_boxes(const Sheet& sheet, const BoxColumns& columns, const TableLabels& labels,
                 ClassOrder order, Listing& listing) {
  SourceSummary& summary = listing.summary();
  const std::vector<std::uint32_t> numbers = number_names(labels, order, summary);
  if (!columns.label) {
    summary.classes = {"object"};
  }
  std::vector<SourceItem> items;
  std::vector<Annotations> boxes;
  std::map<std::pair<std::string, std::string>, std::size_t> places;
  for (std::size_t row = 0; row < sheet.size(); ++row) {
    SourceItem& own = listing.items[row];
    const auto [place, is_new] = places.try_emplace({own.file, own.splits[0]}, items.size());
    std::string problem = own.problem;
    if (is_new) {
      items.push_back(std::move(own));
      items.back().declared_size = size_in(sheet, columns, row);
      boxes.emplace_back().place = quote(sheet.table_of(row).file.native()) + ", line";
    }
    try {
      if (const auto box = box_in(sheet, columns, row)) {
        const std::int64_t label = labels.rows[row];
        if (columns.label && label == TableLabels::kNone) {
          fail("the box has no class");
        }
        Instance& instance = boxes[place->second].instances.emplace_back();
        instance.origin = std::to_string(sheet.lines[row]);
        instance.box = *box;
        instance.category =
            columns.label ? numbers[labels.values[static_cast<std::size_t>(label)][0].index] : 0;
      }
    } catch (const Error& error) {
      problem = problem.empty() ? sheet.at_row(row, error.what()) : problem;
    }
    if (items[place->second].problem.empty()) {
      items[place->second].problem = problem;
    }
  }
  for (std::size_t i = 0; i < items.size(); ++i) {
    items[i].annotations = [all = std::make_shared<Annotations>(std::move(boxes[i]))](
                               FrameSize /*size*/) { return *all; };
  }
  listing.items = std::move(items);
  summary.fields.add_instances();
  summary.description = "boxes in " + sheet.names();
  if (!columns.others.empty()) {
    summary.notices.push_back(
        plural(columns.others.size(), "ignored the column ", "ignored the columns ") +
        quote_all(columns.others));
  }
}

}  // namespace dlcache
