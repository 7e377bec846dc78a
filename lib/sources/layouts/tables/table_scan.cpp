#include "sources/layouts/tables/table_scan.hpp"

#include <set>

#include "sources/folder_names.hpp"
#include "sources/layouts/tables/table_cells.hpp"
#include "sources/layouts/tail_index.hpp"
#include "sources/paths.hpp"
#include "sources/splits.hpp"
#include "sources/text.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

constexpr std::size_t kMaxOpenedTables = 96;
/// More files of one type in a folder are the labels of single images.
constexpr std::size_t kMaxInFolder = 64;
constexpr std::array kTables = {".csv", ".tsv", ".jsonl"};
constexpr std::array kLists = {".txt", ".lst", ".list"};
constexpr std::array kProseWords = {"readme",  "license",     "licence",     "licenses",
                                    "credits", "attribution", "attributions"};
/// In a table of classes or of training runs, these are a word of its name or one of its headings.
constexpr std::array kClassTableWords = {"classes", "categories", "names",   "codes", "dict",
                                         "map",     "labelmap",   "mapping", "colors"};
constexpr std::array kOtherHeadings = {"pixelvalue", "r", "rgb", "color", "epoch", "step"};

/// Appends the folder's files that have one of these extensions, unless they are too many.
void add_files(const Folder& folder, std::span<const char* const> extensions,
               std::vector<Path>& files) {
  const std::size_t before = files.size();
  for (const std::string& name : folder.others) {
    if (is_among(extensions, lower_case(name.substr(std::min(name.rfind('.'), name.size()))))) {
      files.push_back(folder.path / name);
    }
    if (files.size() > before + kMaxInFolder) {
      files.resize(before);
      return;
    }
  }
}

/// Those nearest to the top come first.
std::vector<Path> candidates_in(const Folder& root) {
  std::vector<Path> files;
  std::vector<const Folder*> folders = {&root};
  for (std::size_t next = 0; next < folders.size(); ++next) {
    const Folder& folder = *folders[next];
    add_files(folder, kTables, files);
    add_files(folder, kLists, files);
    for (const Folder& inner : folder.folders) {
      // Pascal VOC has a list of the form "id 1" for each class there.
      if (lower_case(inner.name) != "imagesets") {
        folders.push_back(&inner);
      }
    }
  }
  std::erase_if(files, [](const Path& file) {
    return is_submission(file) || has_word(file.stem().native(), kProseWords);
  });
  return files;
}

bool has_heading(const TableShape& shape, const std::function<bool(const std::string&)>& test) {
  return std::ranges::any_of(shape.headings, test);
}

/// Whether anything but its paths and pandas' row numbers is in the table.
bool has_more_than_paths(const TableShape& shape) {
  for (std::size_t column = 0; column < shape.headings.size(); ++column) {
    const auto is_filled = [&](const Row& row) { return !row.cell(column).empty(); };
    if (column != shape.path && (shape.has_header ? !is_unnamed(shape.headings[column])
                                                  : std::ranges::any_of(shape.rows, is_filled))) {
      return true;
    }
  }
  return false;
}

/// Whether the table has rows for much of the folder in which its first image lies.
bool covers_its_folder(const TableShape& shape) {
  return shape.evidence.folder == nullptr || !shape.is_whole ||
         2 * shape.rows.size() >= shape.evidence.folder->images.size();
}

bool belongs_to_others(const TableShape& shape) {
  const auto is_other = [](const std::string& text) {
    return is_among(kOtherHeadings, heading(text));
  };
  const auto is_scorer = [](const Row& row) { return row.cell(0) == "scorer"; };
  const bool deeplabcut =
      shape.file.filename().native().starts_with("CollectedData_") ||
      (shape.has_header && is_among(std::array{"scorer", "coords"}, shape.headings[0])) ||
      std::ranges::any_of(shape.rows, is_scorer);
  if (deeplabcut || lists_masks(shape) || (shape.has_namesake && !shape.has_header)) {
    return true;
  }
  // In a table of colours, such as "0 0 0 sky", a number may be an image's name by chance.
  const bool by_chance = shape.evidence.weak && !shape.evidence.extensions;
  const auto is_long = [](const Row& row) {
    return row.width() > 3 || tokens_of(row.cell(1)).size() > 2;
  };
  const bool long_rows =
      !shape.has_header && !shape.rows.empty() && std::ranges::all_of(shape.rows, is_long);
  return by_chance && (long_rows || has_word(shape.file.stem().native(), kClassTableWords) ||
                       has_heading(shape, is_other));
}

bool names_images(const TableShape& shape, const Folder& root, bool any_images) {
  constexpr std::size_t kManyHits = 8;
  const PathEvidence& found = shape.evidence;
  const bool most = found.hits > 0 && (2 * found.hits >= found.names || found.hits >= kManyHits);
  if ((most && (!found.weak || covers_its_folder(shape))) || (found.hits > 0 && found.extensions)) {
    return true;
  }
  // Its images are missing or elsewhere, and the reader says so.
  const int rank = path_heading_rank(shape.heading_of(shape.path.value_or(0)));
  const bool labelled = has_heading(shape, [](auto& text) { return label_heading_rank(text) > 1; });
  if (!any_images) {
    return found.extensions || (rank > 0 && labelled);
  }
  if (rank > 0 && found.hits == 0 && !patterns_around_ids(shape, root).empty()) {
    return true;
  }
  return labelled && rank > 0 &&
         (rank == 2 || found.extensions || shape.rows.empty() || split_of_file(shape.file));
}

bool is_number_list(const TableShape& shape, const Folder& root) {
  const auto is_number = [](const Row& row) {
    return row.width() == 1 && to_integer(row.cells[0]);
  };
  const std::string stem = shape.file.stem();
  if (!mentions_labels(stem) || shape.has_namesake || shape.rows.empty() ||
      !std::ranges::all_of(shape.rows, is_number)) {
    return false;
  }
  std::vector<std::int64_t> all;
  for_each_line(read_start(shape.file, kMaxLabelFileBytes),
                [&](std::string_view line, std::int64_t) {
                  if (const auto number = to_integer(line)) {
                    all.push_back(*number);
                  }
                });
  // Numbers that only rise may be the names of the classes.
  if (std::ranges::adjacent_find(all, std::greater_equal()) == all.end() && !split_in_name(stem)) {
    return false;
  }
  bool fits = false;
  root.for_each([&](const Folder& folder) { fits = fits || folder.images.size() == all.size(); });
  return fits;
}

}  // namespace

bool is_submission(const Path& file) {
  const std::string name = heading(file.stem().native());
  return name.find("submi") != std::string::npos || name == "samplesub" || name == "samplesolution";
}

std::string split_of_table(const Path& file) {
  if (const auto split = split_of_file(file)) {
    return *split;
  }
  return has_word(file.stem().native(), std::array{"trainval"})
             ? "trainval"
             : other_split_in_name(file.stem()).value_or("");
}

std::vector<Path> patterns_around_ids(const TableShape& shape, const Folder& root) {
  constexpr std::size_t kMaxTried = 16;
  const std::size_t path = shape.path.value_or(0);
  const std::string_view id = shape.rows.size() < 2 ? "" : shape.rows[0].cell(path);
  std::vector<Path> patterns;
  std::size_t tried = 0;
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  root.for_each([&](const Folder& folder) {
    for (const std::string& name : folder.images) {
      const std::size_t at =
          id.empty() ? std::string::npos : without_image_extension(name).rfind(id);
      if (at == std::string::npos || (at > 0 && is_digit(name[at - 1])) ||
          is_digit(name[at + id.size()]) || ++tried > kMaxTried) {
        continue;
      }
      const auto around = [&](std::string_view part) {
        return std::string(name).replace(at, id.size(), part);
      };
      const auto is_there = [&](const Row& row) {
        return std::ranges::binary_search(folder.images, around(row.cell(path)));
      };
      const bool covers = !shape.is_whole || 2 * shape.rows.size() >= folder.images.size();
      if (covers && std::ranges::all_of(shape.rows, is_there)) {
        patterns.push_back(folder.path / around("{}"));
      }
    }
  });
  return patterns;
}

TableScan scan_tables(const Request& request) {
  const Folder& root = request.contents();
  const std::vector<Path> files = candidates_in(request.label_tree());
  const std::size_t opened = std::min(files.size(), kMaxOpenedTables);
  const bool any_images = root.total_images > 0 || request.options.images;
  TableScan scan;
  std::vector<TableShape> doubtful;
  for (TableShape& shape : examine_tables(request, std::span(files).first(opened))) {
    if (shape.is_blank) {
      if (is_among(kTables, extension_of(shape.file)) && split_of_file(shape.file)) {
        scan.blank.push_back(shape.file);
      }
    } else if (is_number_list(shape, root)) {
      scan.number_lists.push_back(shape.file);
    } else if (!shape.path || belongs_to_others(shape)) {
      continue;
    } else if (has_more_than_paths(shape)) {
      (names_images(shape, root, any_images) ? scan.tables : doubtful).push_back(std::move(shape));
    } else if (split_of_file(shape.file) == "test" && shape.evidence.hits > 0) {
      scan.test_lists.push_back(std::move(shape));
    }
  }
  // A small split's table shows too little by itself.
  for (TableShape& shape : doubtful) {
    const auto is_alike = [&](const TableShape& other) { return other.headings == shape.headings; };
    if (split_of_file(shape.file) && (shape.has_header || shape.evidence.hits > 0) &&
        std::ranges::any_of(scan.tables, is_alike)) {
      scan.tables.push_back(std::move(shape));
    }
  }
  std::set<Path> names;
  for (const TableShape& shape : scan.tables) {
    names.insert(shape.file.filename());
  }
  std::ranges::copy_if(std::span(files).subspan(opened), std::back_inserter(scan.unopened),
                       [&](const Path& file) { return names.contains(file.filename()); });
  return scan;
}

std::vector<Path> find_csv(const Request& request) {
  const Path& path = request.path;
  if (!is_folder(path)) {
    const auto is_list_of_labels = [&] {
      const TableShape shape = examine_tables(request, std::span(&path, 1))[0];
      return shape.path && has_more_than_paths(shape) && !belongs_to_others(shape);
    };
    const std::string extension = extension_of(path);
    return is_among(kTables, extension) || (is_among(kLists, extension) && is_list_of_labels())
               ? std::vector{path}
               : std::vector<Path>();
  }
  const TableScan scan = scan_tables(request);
  std::vector<Path> files = scan.number_lists;
  std::ranges::transform(scan.tables, std::back_inserter(files), &TableShape::file);
  if (files.empty() && request.options.path_column) {
    Request plain = request;
    plain.options.path_column.reset();
    if (const std::vector<Path> others = find_csv(plain); !others.empty()) {
      fail_with({{"To detect the column of image paths automatically", {{"path_column", ""}}}},
                "--path-column is {}, but {} has no such column with image paths",
                excerpt(*request.options.path_column), quote(others[0].native()));
    }
  }
  return files;
}

}  // namespace dlcache
