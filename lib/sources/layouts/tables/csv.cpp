// Tables and lists with a row for each image: its path, its labels, and perhaps its split and more.
// A table may instead have a row for each box. `find_csv` is in table_scan.cpp.
#include <ranges>
#include <unordered_set>
#include "sources/layouts/image_search.hpp"

#include "sources/layouts/layout.hpp"
#include "sources/layouts/tables/table_advice.hpp"
#include "sources/layouts/tables/table_agreement.hpp"
#include "sources/layouts/tables/table_boxes.hpp"
#include "sources/layouts/tables/table_choice.hpp"
#include "sources/layouts/tables/table_columns.hpp"
#include "sources/layouts/tables/table_fields.hpp"
#include "sources/layouts/tables/table_scan.hpp"
#include "sources/layouts/tables/table_splits.hpp"
#include "sources/paths.hpp"
#include "sources/spelling.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

/// Adds the column of a table that gives the same paths their splits.
void join_splits(Sheet& sheet, const TableShape& shape, const Heartbeat& heartbeat) {
  Sheet side;
  side.add(shape, heartbeat);
  std::unordered_map<std::string_view, std::string_view> splits(side.size());
  for (std::size_t row = 0; row < side.size(); ++row) {
    const std::string_view split = side.columns.at(0)[row];
    if (splits.try_emplace(side.paths[row], split).first->second != split) {
      fail("{}", side.at_row(row, "an earlier row assigns this image to a different split"));
    }
  }
  SheetColumn& joined = sheet.columns.emplace_back();
  joined.heading = side.columns[0].heading;
  joined.number = sheet.columns.size() + 1;
  for (std::size_t row = 0; row < sheet.size(); ++row) {
    if (const auto found = splits.find(sheet.paths[row]); found != splits.end()) {
      joined.set(row, found->second);
    } else {
      sheet.complain(row, fmt::format("{} has no row for this path", side.names()));
    }
  }
  for (SheetTable& table : sheet.tables) {
    table.places.emplace(sheet.columns.size() - 1, joined.number - 1);
  }
}

/// If rows share a file's name, a column such as "patient" or "video" may hold the files' folders.
void complete_paths(TableReading& reading) {
  Sheet& sheet = reading.sheet;
  if (reading.roles.fields.empty() || sheet.paths[0].find_first_of("/\\") != std::string::npos) {
    return;
  }
  const auto repeats = repeated_rows(sheet);
  if (repeats.empty()) {
    return;
  }
  std::unordered_set<std::string_view> folders;
  reading.request->contents().for_each([&](const Folder& folder) {
    if (!folder.images.empty()) {
      folders.insert(folder.name);
    }
  });
  for (const std::size_t index : reading.roles.fields) {
    const SheetColumn& column = sheet.columns[index];
    const auto is_folder_name = [&](auto cell) { return folders.contains(cell); };
    const auto differ = [&](auto rows) { return column[rows.first] != column[rows.second]; };
    if (std::ranges::all_of(column.sample(), is_folder_name) &&
        std::ranges::any_of(repeats, differ)) {
      SheetColumn paths;
      for (std::size_t row = 0; row < sheet.size(); ++row) {
        paths.set(row, fmt::format("{}/{}", column[row], sheet.paths[row]));
      }
      sheet.paths = std::move(paths);
      return;
    }
  }
}

/// A row may leave out its last cells, but not its label. A table may lack the labels' columns only
/// if it has no others in their place.
void check_label_cells(TableReading& reading) {
  Sheet& sheet = reading.sheet;
  for (const SheetTable& table : sheet.tables) {
    std::optional<std::size_t> last;
    for (const std::size_t column : reading.roles.labels) {
      if (const auto place = table.places.find(column); place != table.places.end()) {
        last = std::max(last.value_or(0), place->second);
      }
    }
    for (const auto& [row, cells] : table.short_rows) {
      if (last && cells <= *last) {
        sheet.complain(row, fmt::format("the row has {}, but the first row has {}",
                                        counted(cells, "cell"), table.places.size() + 1));
      }
    }
    for (const auto& [column, place] : table.places) {
      if (!last && !reading.roles.labels.empty() && table.split != "test" &&
          !sheet.tables[0].places.contains(column)) {
        const Path& first = sheet.tables[0].file;
        fail_with(
            {{"To read only " + quote(first.native()), {{"labels", first}}}},
            "{} has the column {} instead of {}. Use the same heading for the labels in all tables",
            quote(table.file.native()), excerpt(sheet.columns[column].name()),
            excerpt(sheet.columns[reading.roles.labels[0]].name()));
      }
    }
  }
  for (const auto& [row, problem] : reading.labels.problems) {
    sheet.complain(row, problem);
  }
}

/// A cell such as "ace of clubs" is one class if a class folder has that name.
SourceOptions label_options(const TableReading& reading) {
  SourceOptions options = reading.request->options;
  const std::vector<std::size_t>& columns = reading.roles.labels;
  if (columns.size() != 1 || options.label_type || options.label_separator) {
    return options;
  }
  const SheetColumn& column = reading.sheet.columns[columns[0]];
  const auto names_a_folder = [&](std::size_t row) {
    return column[row].empty() || reading.folders.classes().contains(composed(column[row]));
  };
  if (!holds_numbers(column) &&
      std::ranges::all_of(std::views::iota(std::size_t{0}, column.size()), names_a_folder)) {
    options.label_type = LabelType::single;
  }
  return options;
}

std::vector<std::vector<FoundImage>> find_rows_images(const TableReading& reading,
                                                      std::span<const std::string> splits) {
  const Sheet& sheet = reading.sheet;
  std::vector<NamedImages> lists;
  for (const SheetTable& table : sheet.tables) {
    NamedImages& list = lists.emplace_back(NamedImages{table.file, {}});
    list.names.reserve(table.end - table.begin);
    for (std::size_t row = table.begin; row < table.end; ++row) {
      list.names.push_back(
          {std::string(sheet.paths[row]), splits[row], std::string(reading.labels.class_of(row))});
    }
  }
  return find_images(*reading.request, lists, *reading.listing);
}

/// Adds an item for each row.
void add_rows(TableReading& reading, std::vector<std::string> splits) {
  Sheet& sheet = reading.sheet;
  Listing& listing = *reading.listing;
  auto found = find_rows_images(reading, splits);
  listing.items.reserve(sheet.size());
  // Rows come in runs of one folder.
  std::string folder;
  const LabelledFolder* place = nullptr;
  std::string split;
  for (std::size_t row = 0; std::vector<FoundImage>& images : found) {
    for (const FoundImage& image : images) {
      reading.request->heartbeat();
      SourceItem& item = listing.add(image.file, std::move(splits[row]));
      if (const auto own = std::string_view(item.file).substr(0, item.file.rfind('/'));
          own != folder) {
        folder = own;
        place = reading.folders.around(folder);
        split = ImageFolders::split_of(place, item.key, reading.labels.class_of(row));
      }
      reading.places.push_back(place);
      if (item.splits[0].empty()) {
        item.splits[0] = split;
      }
      if (!image.problem.empty()) {
        sheet.complain(row, image.problem);
      }
      ++row;
    }
    images = {};
  }
  for (auto& [row, problem] : sheet.problems) {
    listing.items[row].problem = std::move(problem);
  }
}

/// A table of test images may have no labels, and one of other images must have some.
void check_for_labels(TableReading& reading) {
  const Sheet& sheet = reading.sheet;
  TableLabels& labels = reading.labels;
  const std::vector<SourceItem>& items = reading.listing->items;
  const auto is_test = [](const SourceItem& item) { return is_among(item.splits, "test"); };
  if (reading.request->options.label_type == LabelType::none || !sheet.problems.empty() ||
      std::ranges::count(labels.rows, TableLabels::kNone) < std::ssize(labels.rows)) {
    return;
  }
  if (std::ranges::all_of(items, is_test)) {
    const bool bare = labels.type == LabelType::none && reading.roles.fields.empty();
    labels.type = bare ? LabelType::single : labels.type;
  } else if (labels.type != LabelType::none ||
             std::ranges::all_of(sheet.columns, &SheetColumn::is_empty)) {
    fail_with({{"To compile the images without labels", {{"label_type", "none"}}}},
              "found no labels in {}", sheet.names());
  }
}

std::string describe(const TableReading& reading) {
  const Sheet& sheet = reading.sheet;
  const std::vector<std::size_t>& columns = reading.roles.labels;
  std::vector<std::string>& notices = reading.listing->summary().notices;
  if (reading.roles.drops_boxes) {
    notices.push_back("read the classes in " + sheet.names() + ", and ignored the boxes");
  }
  if (!columns.empty() && !reading.roles.fields.empty()) {
    std::vector<std::string> names;
    names.reserve(columns.size());
    for (const std::size_t column : columns) {
      names.push_back(sheet.columns[column].name());
    }
    notices.push_back(
        fmt::format("the labels are in the {} {}, and the other columns are stored as fields",
                    plural(names.size(), "column", "columns"), quote_all(names, 4)));
  }
  constexpr std::array kWhat = {"paths and labels", "paths and multiple labels",
                                "paths and numeric targets", "paths"};
  const LabelType type = columns.empty() ? LabelType::none : reading.labels.type;
  return fmt::format("{} in {}", kWhat.at(static_cast<std::size_t>(type)), sheet.names());
}

void read_image_labels(TableReading& reading, std::optional<std::size_t> split_column) {
  Sheet& sheet = reading.sheet;
  Listing& listing = *reading.listing;
  reading.labels = read_labels(sheet, reading.roles.labels, label_options(reading));
  check_label_cells(reading);
  complete_paths(reading);
  add_rows(reading, read_splits(sheet, split_column));
  const std::vector<bool> redundant = check_repeats(reading);
  // A table that is given as the source stands for its own images alone.
  if (is_folder(reading.request->path)) {
    join_folders(reading);
  }
  check_for_labels(reading);
  listing.summary().description = describe(reading);
  store_labels(reading.labels, reading.request->options.class_order, listing);
  store_columns(sheet, reading.roles.fields, listing);
  std::erase_if(listing.items, [&, first = listing.items.data()](const SourceItem& item) {
    const auto row = static_cast<std::size_t>(&item - first);
    return row < redundant.size() && redundant[row];
  });
}

void read_boxes(TableReading& reading, const BoxColumns& boxes,
                std::optional<std::size_t> split_column) {
  SourceOptions options = reading.request->options;
  options.label_type = LabelType::single;
  if (boxes.label) {
    reading.roles.labels = {*boxes.label};
  }
  reading.labels = read_labels(reading.sheet, reading.roles.labels, options);
  for (const auto& [row, problem] : reading.labels.problems) {
    reading.sheet.complain(row, problem);
  }
  add_rows(reading, read_splits(reading.sheet, split_column));
  store_boxes(reading.sheet, boxes, reading.labels, options.class_order, *reading.listing);
}

void read_csv(const Request& request, Listing& listing) {
  const SourceOptions& options = request.options;
  if (options.label_separator &&
      options.label_type.value_or(LabelType::multi) != LabelType::multi) {
    reject("--label-separator applies only to --label-type multi");
  }
  ChosenTables chosen = choose_tables(request, listing);
  TableReading reading{&request, &listing, std::move(chosen.folders), {}, {}, {}, {}};
  Sheet& sheet = reading.sheet;
  bool in_class_folders = false;
  for (const TableShape& shape : chosen.tables) {
    sheet.add(shape, request.heartbeat);
    in_class_folders = in_class_folders || reading.folders.is_in_a_class(shape.evidence.folder);
  }
  if (chosen.splits) {
    join_splits(sheet, *chosen.splits, request.heartbeat);
  }
  const auto split_column = find_split_column(sheet, in_class_folders, options);
  if (const auto boxes = find_box_columns(sheet, split_column, options)) {
    read_boxes(reading, *boxes, split_column);
  } else {
    reading.roles = choose_roles(sheet, split_column, reading.folders, in_class_folders, options);
    read_image_labels(reading, split_column);
  }
  if (std::ranges::count(sheet.tables, "trainval", &SheetTable::split) > 0) {
    listing.merge_splits();
  }
}

}  // namespace

Layout csv_layout() {
  return {.find = find_csv,
          .read = read_csv,
          .sign = "a table or list of the images",
          .options = {"--images", "--labels", "--splits", "--path-column", "--label-column",
                      "--split-column", "--label-separator", "--label-type"}};
}

}  // namespace dlcache
