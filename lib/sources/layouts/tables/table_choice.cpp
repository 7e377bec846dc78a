#include "sources/layouts/tables/table_choice.hpp"

#include <utility>

#include "sources/folder_names.hpp"
#include "sources/layouts/tables/table_cells.hpp"
#include "sources/layouts/tables/table_regions.hpp"
#include "sources/layouts/tables/table_scan.hpp"
#include "sources/layouts/tables/table_splits.hpp"
#include "sources/paths.hpp"
#include "sources/splits.hpp"
#include "sources/text.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

std::string shown(const Request& request, const Path& file) {
  return quote(is_inside(file, request.dataset())
                   ? file.lexically_relative(request.dataset()).native()
                   : file.native());
}

[[noreturn]] void refuse_number_list(const Path& file) {
  fail(
      "{} has only a number on each line, so dlcache cannot tell which image or class folder a "
      "line refers to. Pass a table that lists the images by name, such as ImageNet's "
      "LOC_val_solution.csv",
      quote(file.native()));
}

std::string column_name(const TableShape& shape, std::size_t column) {
  const std::string_view name = shape.heading_of(column);
  return name.empty() ? std::to_string(column + 1) : std::string(name);
}

void check_paths(const TableShape& shape, const SourceOptions& options) {
  const std::size_t path = shape.path.value_or(0);
  const std::string file = quote(shape.file.native());
  std::vector<std::size_t> columns = shape.rivals;
  columns.push_back(path);
  const auto is_masks = [&](std::size_t column) {
    return mentions_labels(column_name(shape, column));
  };
  const bool has_masks = lists_masks(shape) || std::ranges::any_of(shape.rivals, is_masks) ||
                         (shape.evidence.extensions && !shape.rivals.empty() && is_masks(path));
  if (has_masks && !options.path_column && !options.label_column && !options.label_type) {
    fail(
        "{} contains the paths of masks, which dlcache cannot read from a table. Pass the folders "
        "with --images and --masks instead",
        file);
  }
  std::erase_if(columns, is_masks);
  if (columns.size() > 1 && !options.path_column) {
    std::vector<std::string> names;
    std::vector<Remedy> remedies;
    for (const std::size_t column : columns) {
      names.push_back(column_name(shape, column));
      remedies.push_back({"To read the images in the column " + excerpt(names.back()),
                          {{"path_column", names.back()}}});
    }
    fail_with(remedies, "in {}, several columns contain image paths: {}", file, quote_all(names));
  }
}

void check_table(const TableShape& shape, const SourceOptions& options) {
  const std::string file = quote(shape.file.native());
  if (shape.is_blank) {
    fail("the table {} is empty", file);
  }
  const auto is_number = [](const Row& row) {
    return row.width() == 1 && to_integer(row.cells[0]);
  };
  if (!shape.rows.empty() && std::ranges::all_of(shape.rows, is_number) &&
      (!shape.path || mentions_labels(shape.file.stem().native()))) {
    refuse_number_list(shape.file);
  }
  if (!shape.path) {
    // This names what is wrong with a file that cannot be read at all.
    std::vector<std::string> keys;
    read_dialect(shape.file, read_text(shape.file, kMaxListFileBytes), shape.dialect, 1, keys,
                 [](const Row&) {});
    if (options.path_column) {
      fail("--path-column is {}, but {} has no such column", excerpt(*options.path_column), file);
    }
    fail(
        "no column of {} matches the image files. Pass their folder with --images, or the column "
        "with --path-column",
        file);
  }
  check_paths(shape, options);
}

/// ImageNet and Tiny-ImageNet have boxes for the training images, whose classes the folders give.
void drop_side_files(const Request& request, ChosenTables& chosen, Listing& listing) {
  const ImageFolders& folders = chosen.folders;
  const auto is_side_file = [&](const TableShape& shape) {
    return folders.is_in_a_class(shape.evidence.folder) &&
           folders.around(shape.evidence.folder->path.native())->split == "train" &&
           find_regions(shape, folders.classes()).kind == "boxes";
  };
  const auto gives_classes = [&](const TableShape& shape) {
    return !is_side_file(shape) && find_regions(shape, folders.classes()).classes;
  };
  if (folders.classes().empty() || std::ranges::none_of(chosen.tables, gives_classes)) {
    return;
  }
  // ImageNet's lists there only count the images of each split's folder.
  request.contents().for_each([&](const Folder& folder) {
    if (lower_case(folder.name) == "imagesets") {
      std::ranges::for_each(folder.files({".txt"}),
                            [&](const Path& list) { listing.explain(list); });
    }
  });
  std::set<std::string> suffixes;
  std::erase_if(chosen.tables, [&](const TableShape& shape) {
    if (!is_side_file(shape)) {
      return false;
    }
    listing.explain(shape.file);
    const std::string name = shape.file.filename();
    if (const std::string own = folder_of(shape.file).filename(); name.starts_with(own)) {
      suffixes.insert(name.substr(own.size()));
    }
    return true;
  });
  for (const LabelledFolder& one : folders.all()) {
    for (const std::string& suffix : suffixes) {
      listing.explain(one.folder->path / (one.folder->name + suffix));
    }
  }
}

/// The folder of the dataset that a table belongs to.
Path home_of(const Path& file, const Path& root) {
  Path home = root;
  for (const Path& part : folder_of(file).lexically_relative(root)) {
    if (part == "." || split_in_name(part) || names_a_label_folder(part.native()) ||
        names_an_image_folder(part.native())) {
      break;
    }
    home /= part;
  }
  return home;
}

void check_one_dataset(const Request& request, std::span<const TableShape> tables) {
  constexpr std::size_t kMaxOfferedTables = 6;
  std::set<Path> homes;
  for (const TableShape& shape : tables) {
    const Path home = home_of(shape.file, request.path);
    const Folder* folder = request.contents().find(home);
    if (home == request.path || folder == nullptr || folder->total_images == 0) {
      return;
    }
    homes.insert(home);
  }
  if (homes.size() > 1) {
    std::vector<Remedy> remedies;
    const auto is_alike = [&](const TableShape& shape) {
      return shape.headings == tables[0].headings;
    };
    if (std::ranges::all_of(tables, is_alike)) {
      remedies.push_back({"To read them as one dataset", {{"format", "csv"}}});
    }
    std::vector<std::string> names;
    for (const Path& home : homes) {
      names.push_back(home.lexically_relative(request.path));
      if (names.size() <= kMaxOfferedTables) {
        remedies.push_back({"To read " + quote(names.back()), {{"source", home}}});
      }
    }
    fail_with(remedies, "{} contains several datasets, each with its own tables: {}",
              quote(request.path.native()), quote_all(names));
  }
}

/// One split's tables must have the same columns. A table for all images gives way to those of the
/// splits, and stays unexplained.
void resolve_rivals(const Request& request, std::vector<TableShape>& tables, Listing& listing) {
  const auto split_of = [](const TableShape& shape) { return split_of_table(shape.file); };
  std::vector<Path> passed;
  const auto drop = [&](const std::function<bool(const TableShape&)>& test) {
    std::erase_if(tables, [&](const TableShape& shape) {
      return test(shape) && !passed.emplace_back(shape.file).empty();
    });
  };
  if (std::ranges::any_of(tables, [](const TableShape& one) { return one.evidence.hits > 0; })) {
    drop([&](const TableShape& shape) {
      const std::string split = split_of(shape);
      return shape.evidence.hits == 0 && !shape.rows.empty() && (split.empty() || split == "test");
    });
    listing.notice_paths("ignored", std::exchange(passed, {}), "table",
                         "whose images are not in the source");
  }
  if (std::ranges::any_of(tables, [&](auto& one) { return split_of(one).starts_with("train"); })) {
    drop([&](const TableShape& shape) { return split_of(shape).empty(); });
    listing.notice_paths("ignored", passed, "table", "without a split in the file name");
  }
  std::map<std::string, const TableShape*> first;
  for (const TableShape& shape : tables) {
    const TableShape& other = *first.try_emplace(split_of(shape), &shape).first->second;
    if (shape.headings != other.headings) {
      refuse_rival_tables(request, other.file, shape.file);
    }
  }
  // "eval" in the name of a table with other columns is no split: CelebA's list_eval_partition.csv.
  for (const auto& [split, shape] : first) {
    if (first.contains("") && !usual_split(split) && shape->headings != first.at("")->headings) {
      refuse_rival_tables(request, first.at("")->file, shape->file);
    }
  }
  std::ranges::stable_partition(tables, [&](const TableShape& shape) {
    return split_of(shape).empty() || split_of(shape) == "train";
  });
}

/// Throws Refusal if the tables name no images, but their ids are a part of the images' names.
void check_for_partial_names(const Request& request, std::span<const TableShape> tables) {
  const auto has_images = [](const TableShape& shape) { return shape.evidence.hits > 0; };
  if (request.options.images || tables.empty() || std::ranges::any_of(tables, has_images)) {
    return;
  }
  const TableShape& shape = tables[0];
  std::vector<Remedy> remedies;
  for (const Path& pattern : patterns_around_ids(shape, request.contents())) {
    remedies.push_back({"To read the images " + shown(request, pattern), {{"images", pattern}}});
    // The other splits' images are not in this split's folder.
    if (tables.size() > 1 && split_in_name(folder_of(pattern).filename())) {
      remedies.back().options["labels"] = shape.file;
    }
  }
  if (!remedies.empty()) {
    fail_with(remedies, "the ids in {} match only a part of the images' file names",
              shown(request, shape.file));
  }
}

ChosenTables choose_in_folder(const Request& request, Listing& listing) {
  TableScan scan = scan_tables(request);
  ChosenTables chosen{std::move(scan.tables), ImageFolders(request), {}};
  std::vector<TableShape>& tables = chosen.tables;
  std::ranges::move(examine_tables(request, scan.unopened), std::back_inserter(tables));
  const auto has_split = [&](const std::string& split) {
    return std::ranges::any_of(
        tables, [&](const TableShape& one) { return split_of_table(one.file) == split; });
  };
  for (const Path& list : scan.number_lists) {
    if (!has_split(split_of_table(list))) {
      refuse_number_list(list);
    }
    listing.explain(list);
  }
  check_for_partial_names(request, tables);
  drop_side_files(request, chosen, listing);
  if (!request.options.format) {
    check_one_dataset(request, tables);
  }
  if (tables.size() == 2 && gives_only_splits(tables[0]) != gives_only_splits(tables[1])) {
    const auto splits = std::ranges::find_if(tables, gives_only_splits);
    listing.explain(splits->file);
    chosen.splits = std::move(*splits);
    tables.erase(splits);
  }
  resolve_rivals(request, tables, listing);
  std::erase_if(scan.blank, [&](const Path& file) { return has_split(split_of_table(file)); });
  if (!scan.blank.empty() && !request.options.format) {
    fail_with({{"To read the other tables", {{"format", "csv"}}}}, "the table {} is empty",
              quote(scan.blank[0].native()));
  }
  listing.notice_paths("ignored", scan.blank, "file",
                       "of other splits, in which no labels were found");
  // Beside a table without a split, a list of paths chooses among that table's images.
  if (!has_split("") && !has_split("test") && !scan.test_lists.empty()) {
    tables.push_back(std::move(scan.test_lists[0]));
  }
  return chosen;
}

}  // namespace

ChosenTables choose_tables(const Request& request, Listing& listing) {
  const std::optional<Path>& labels = request.options.labels;
  ChosenTables chosen;
  if (is_folder(request.path) && (!labels || is_folder(*labels))) {
    chosen = choose_in_folder(request, listing);
  } else {
    chosen.tables = examine_tables(request, request.found);
    if (is_folder(request.path) || !find_regions(chosen.tables.at(0), {}).kind.empty()) {
      chosen.folders = ImageFolders(request);
    }
  }
  for (const TableShape& shape : chosen.tables) {
    check_table(shape, request.options);
    listing.explain(shape.file);
  }
  return chosen;
}

void refuse_rival_tables(const Request& request, const Path& one, const Path& other) {
  std::vector<Remedy> remedies = {{"To read only " + shown(request, other), {{"labels", other}}},
                                  {"To read only " + shown(request, one), {{"labels", one}}}};
  if (mentions_labels(other.stem().native()) && !mentions_labels(one.stem().native())) {
    std::ranges::reverse(remedies);
  }
  fail_with(remedies, "the labels could be in either {} or {}", shown(request, one),
            shown(request, other));
}

}  // namespace dlcache
