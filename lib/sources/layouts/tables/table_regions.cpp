#include "sources/layouts/tables/table_regions.hpp"

#include "sources/folder_names.hpp"
#include "sources/layouts/tables/table_cells.hpp"
#include "sources/paths.hpp"
#include "sources/spelling.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

using RegionCells = std::vector<std::string_view>;

constexpr std::size_t kCorners = 4;
constexpr std::array kBoxWords = {"bbox", "bboxes", "box", "boxes", "bndbox", "boundingbox"};
constexpr std::array kMaskWords = {"rle", "encoded", "encodedpixels", "segmentation"};
/// What ends the headings of a box's four numbers. The first two of a row are evidence only with a
/// third.
constexpr std::array<std::array<std::string_view, 6>, 7> kBoxHeadings = {{
    {"xmin", "ymin", "xmax", "ymax", "w", "h"},
    {"minx", "miny", "maxx", "maxy", "w", "h"},
    {"x1", "y1", "x2", "y2", "w", "h"},
    {"x0", "y0", "x1", "y1", "w", "h"},
    {"left", "top", "right", "bottom", "w", "h"},
    {"xcenter", "ycenter", "width", "height", "w", "h"},
    {"x", "y", "width", "height", "w", "h"},
}};

bool is_number(std::string_view text) { return to_number(text, ',').has_value(); }

bool are_measures(const RegionCells& cells) {
  return !cells.empty() && std::ranges::all_of(cells, is_number) &&
         !std::ranges::all_of(cells, [](auto cell) { return cell == "0" || cell == "1"; });
}

/// Pairs of a start and a length, each after the end of the one before.
bool is_run_lengths(const RegionCells& words) {
  std::int64_t end = 0;
  for (std::size_t i = 0; i + 1 < words.size(); i += 2) {
    const std::int64_t start = to_integer(words[i]).value_or(-1);
    const std::int64_t length = to_integer(words[i + 1]).value_or(0);
    if (start < end || length < 1) {
      return false;
    }
    end = start + length;
  }
  return words.size() % 2 == 0;
}

/// Groups of four numbers, each perhaps with a class and a score.
bool is_boxes(const RegionCells& words) {
  const auto numbers = static_cast<std::size_t>(std::ranges::count_if(words, is_number));
  const bool flags =
      std::ranges::all_of(words, [](auto word) { return to_flag(word).has_value(); });
  return !flags && numbers >= kCorners && 2 * numbers > words.size() &&
         (numbers % kCorners == 0 || numbers % (kCorners + 1) == 0 || words.size() % 6 == 0);
}

std::string_view kind_in_cells(const std::string& title, const RegionCells& cells) {
  bool runs = true;
  bool long_runs = false;
  std::size_t boxes = 0;
  bool several_numbers = false;
  for (const std::string_view cell : cells) {
    const bool nested = cell.starts_with('{') || cell.starts_with("[{") || cell.starts_with("[[");
    if (nested && std::ranges::any_of(words_of(cell.substr(0, 1000)), [](const std::string& word) {
          return is_among(kBoxWords, word) || is_among(kMaskWords, word) ||
                 is_among(std::array{"x", "cx", "xmin", "points", "polygon"}, word);
        })) {
      return "boxes or shapes";
    }
    const RegionCells words = tokens_of(cell, " \t,;[]()");
    runs = runs && (cell == "-1" || is_run_lengths(words));
    long_runs = long_runs || words.size() > 2 * kCorners;
    boxes += is_boxes(words) ? 1U : 0U;
    several_numbers = several_numbers || std::ranges::count_if(words, is_number) > 1;
  }
  const auto mentions = [&](const auto& list) {
    return several_numbers && std::ranges::any_of(words_of(title), [&](const std::string& word) {
             return is_among(list, word);
           });
  };
  if ((runs && long_runs) || mentions(kMaskWords) ||
      (runs && mentions(std::array{"mask", "annotation"}))) {
    return "run-length masks";
  }
  // The others may say "no box".
  constexpr std::size_t kOfFive = 4;
  return mentions(kBoxWords) || (boxes > 0 && 5 * boxes >= kOfFive * cells.size()) ? "boxes" : "";
}

/// "Roi.X1" and "bbox_x1" are "x1".
std::string without_box_prefix(std::string name) {
  for (const std::string_view start : {"roi", "bbox", "box", "."}) {
    name.erase(0, name.starts_with(start) ? start.size() : 0);
  }
  return name;
}

/// The columns whose headings are one row of `kBoxHeadings`. `places` has each heading's column.
std::set<std::size_t> corner_columns(
    const std::map<std::string, std::size_t, std::less<>>& places) {
  const bool sized = places.contains("width") && places.contains("height");
  for (const auto& names : kBoxHeadings) {
    std::set<std::size_t> found;
    for (const std::string_view name : names) {
      if (const auto place = places.find(name); place != places.end()) {
        found.insert(place->second);
      }
    }
    // With "x5", they are landmarks.
    if (places.contains(names[0]) && places.contains(names[1]) && !places.contains("x5") &&
        (found.size() > 2 || sized || names[0] == "xmin")) {
      return found;
    }
  }
  return {};
}

/// Four or more columns of numbers without headings, unless all of them hold only 0 and 1.
std::set<std::size_t> unnamed_box_columns(std::span<const std::string> headings,
                                          std::span<const RegionCells> cells) {
  std::set<std::size_t> found;
  bool measures = false;
  for (std::size_t i = 0; i < headings.size(); ++i) {
    if (headings[i].empty() && !cells[i].empty() && std::ranges::all_of(cells[i], is_number)) {
      found.insert(i);
      measures = measures || are_measures(cells[i]);
    }
  }
  return measures && found.size() >= kCorners ? found : std::set<std::size_t>();
}

std::set<std::size_t> columns_of_boxes(std::span<const std::string> headings,
                                       std::span<const RegionCells> cells) {
  std::map<std::string, std::size_t, std::less<>> places;
  std::set<std::size_t> prefixed;
  for (std::size_t i = 0; i < headings.size(); ++i) {
    std::string name = without_box_prefix(heading(headings[i]));
    const bool has_prefix = name != heading(headings[i]);
    name = name == "cx" || name == "centerx" ? "xcenter" : name;
    name = name == "cy" || name == "centery" ? "ycenter" : name;
    if (name == "xmin" || name == "ymin" || are_measures(cells[i])) {
      places.emplace(name, i);
      if (has_prefix) {
        prefixed.insert(i);
      }
    }
  }
  if (std::set<std::size_t> corners = corner_columns(places); !corners.empty()) {
    return corners;
  }
  return prefixed.size() >= kCorners ? prefixed : unnamed_box_columns(headings, cells);
}

Regions regions_in(std::span<const std::string> headings, std::span<const RegionCells> cells,
                   const std::set<std::string>& known) {
  Regions found;
  found.columns = columns_of_boxes(headings, cells);
  if (!found.columns.empty()) {
    found.kind = "boxes";
    found.by_headings = !headings[*found.columns.begin()].empty();
  }
  const auto is_known = [&](auto cell) { return known.contains(composed(class_of_boxes(cell))); };
  for (std::size_t i = 0; i < headings.size(); ++i) {
    if (!found.classes && !found.columns.contains(i) && !cells[i].empty() &&
        std::ranges::all_of(cells[i], is_known) &&
        (!is_number(cells[i][0]) || label_heading_rank(headings[i]) > 0)) {
      found.classes = i;
    }
    if (const std::string_view kind = kind_in_cells(headings[i], cells[i]); !kind.empty()) {
      found.kind = kind;
      found.columns.insert(i);
    }
  }
  if (found.kind != "boxes") {
    found.classes.reset();
  }
  return found;
}

}  // namespace

Regions find_regions(const TableShape& shape, const std::set<std::string>& known) {
  std::vector<RegionCells> cells(shape.headings.size());
  for (const Row& row : shape.rows) {
    for (std::size_t i = 0; i < std::min(cells.size(), row.cells.size()); ++i) {
      if (i != shape.path && !is_missing(row.cells[i])) {
        cells[i].emplace_back(row.cells[i]);
      }
    }
  }
  return regions_in(shape.headings, cells, known);
}

Regions find_regions(const Sheet& sheet, const std::set<std::string>& known) {
  std::vector<std::string> headings;
  std::vector<RegionCells> cells;
  for (const SheetColumn& column : sheet.columns) {
    headings.push_back(column.heading);
    cells.push_back(column.sample());
  }
  return regions_in(headings, cells, known);
}

std::string_view class_of_boxes(std::string_view cell) {
  const RegionCells words = tokens_of(cell);
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i % (kCorners + 1) == 0 ? words[i] != words[0] : !is_number(words[i])) {
      return cell;
    }
  }
  return !words.empty() && words.size() % (kCorners + 1) == 0 ? words[0] : cell;
}

}  // namespace dlcache
