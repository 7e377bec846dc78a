#include "sources/split_lists.hpp"

#include <set>

#include "sources/folder_names.hpp"
#include "sources/item_finder.hpp"
#include "sources/paths.hpp"
#include "sources/splits.hpp"
#include "sources/table.hpp"
#include "sources/text.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

/// More files with a split in their names are labels of single images, such as "train_7.txt".
constexpr std::size_t kMaxListsInFolder = 64;
constexpr std::size_t kMaxLists = 1024;

struct List {
  Path file;
  std::string split;
  /// For a table with a column of splits, the names in this split's rows, each with its line.
  std::vector<std::pair<std::string, std::int64_t>> rows;
  /// Whether it has more than names, so that taking its splits does not explain it.
  bool has_labels = false;
};

std::optional<std::string> split_of_list(const std::string& stem) {
  if (is_among(words_of(stem), "trainval")) {
    return "trainval";
  }
  // CelebA's "list_eval_partition" is no list of one split.
  return any_split(stem) ? any_split(stem) : split_in_name(stem);
}

/// The files whose names make them lists, whatever they hold.
std::vector<List> named_lists(const Request& request) {
  const std::optional<Path>& given = request.options.splits;
  const FilePattern pattern(given.value_or(request.dataset()));
  const Folder& root = request.inventory->folder(pattern.folder());
  std::vector<List> lists;
  root.for_each([&](const Folder& folder) {
    std::vector<List> own;
    for (const std::string& name : folder.others) {
      std::optional<std::string> split;
      if (!pattern.is_plain_folder()) {
        split = pattern.match((folder.path / name).lexically_relative(root.path).native());
        split = split ? std::optional(usual_split(*split).value_or(checked_name(*split))) : split;
      } else if ((!given || &folder == &root) && own.size() <= kMaxListsInFolder &&
                 (name.ends_with(".txt") || name.ends_with(".lst") || name.ends_with(".csv"))) {
        split = split_of_list(name.substr(0, name.size() - 4));
      }
      if (split) {
        own.push_back({folder.path / name, *split, {}});
      }
    }
    if (given || (own.size() <= kMaxListsInFolder && lists.size() < kMaxLists)) {
      lists.insert(lists.end(), own.begin(), own.end());
    }
  });
  return lists;
}

/// The line's first word if the rest is the path of its mask or its label file, or with `labelled`
/// anything. Otherwise it is empty.
std::string_view leading_path(std::string_view line, bool labelled) {
  const std::size_t gap = line.find_first_of(" \t,");
  if (gap == std::string_view::npos) {
    return {};
  }
  const auto stem = [](std::string_view path) { return written_path(trimmed(path)).stem(); };
  const bool is_pair = without_image_extension(line) != line ||
                       stem(line.substr(0, gap)) == stem(line.substr(gap + 1));
  return labelled || is_pair ? line.substr(0, gap) : std::string_view();
}

std::vector<std::size_t> items_on(std::string_view line, const List& list, ItemFinder& finder) {
  std::vector<std::size_t> found = finder.find(line, list.split);
  const std::string_view path = found.empty() ? leading_path(line, list.has_labels) : "";
  return path.empty() || !list.rows.empty() ? found : finder.find(path, list.split);
}

/// Whether most of the first lines name an image.
bool names_images(const List& list, ItemFinder& finder) {
  constexpr std::size_t kListStartBytes = 8192;
  int lines = 0;
  int hits = 0;
  for_each_line(read_start(list.file, kListStartBytes), [&](std::string_view line, std::int64_t) {
    ++lines;
    hits += items_on(line, list, finder).empty() ? 0 : 1;
  });
  return hits > 0 && 2 * hits >= lines;
}

bool is_split_heading(const std::string& cell) {
  return is_among(std::array{"split", "subset", "set", "partition"}, heading(cell));
}

bool is_split_header(const Row& row) { return std::ranges::any_of(row.cells, is_split_heading); }

/// The first table with a column of splits that the layout has not explained. It may be empty.
Path find_split_table(const Request& request, const Listing& listing) {
  constexpr std::size_t kMaxTables = 16;
  std::vector<Path> files = request.contents().files({".csv", ".tsv"});
  files.resize(std::min(files.size(), kMaxTables));
  const auto table = std::ranges::find_if(files, [&](const Path& file) {
    return !listing.explains(file.native()) && has_table(file, is_split_header);
  });
  return table == files.end() ? Path() : *table;
}

/// A list for each split in the table's column of splits, if another column names the items.
std::vector<List> lists_in_table(const Path& file, ItemFinder& finder) {
  constexpr std::size_t kSampleRows = 64;
  std::vector<Row> table;
  if (!read_table(file, is_split_header, [&](const Row& row) { table.push_back(row); })) {
    return {};
  }
  const std::vector<std::string>& headings = table[0].cells;
  const std::span rows = std::span(table).subspan(1);
  const auto splits =
      static_cast<std::size_t>(std::ranges::find_if(headings, is_split_heading) - headings.begin());
  const auto split_of = [&](const Row& row) {
    const std::string name = lower_case(std::string(row.cell(splits)));
    return any_split(name).value_or(name == "trainval" ? name : "");
  };
  std::vector<std::ptrdiff_t> hits;
  hits.reserve(headings.size());
  for (std::size_t column = 0; column < headings.size(); ++column) {
    hits.push_back(std::ranges::count_if(
        rows.first(std::min(rows.size(), kSampleRows)),
        [&](const Row& row) { return finder.find(row.cell(column), split_of(row)).size() == 1; }));
  }
  const auto paths = static_cast<std::size_t>(std::ranges::max_element(hits) - hits.begin());
  if (hits[paths] == 0 || std::ranges::count(rows, "", split_of) == std::ssize(rows)) {
    return {};
  }
  bool has_labels = false;
  for (std::size_t column = 0; column < headings.size(); ++column) {
    const std::string_view cell = rows[0].cell(column);
    has_labels |= column != splits && hits[column] == 0 && without_image_extension(cell) == cell;
  }
  std::vector<List> lists;
  for (const Row& row : rows) {
    const std::string split = split_of(row);
    if (split.empty()) {
      fail_at(file, row.line,
              fmt::format("the split {} is not train, val or test", excerpt(row.cell(splits))));
    }
    const auto own = std::ranges::find(lists, split, &List::split);
    List& list = own != lists.end() ? *own : lists.emplace_back(List{file, split, {}, has_labels});
    list.rows.emplace_back(row.cell(paths), row.line);
  }
  return lists;
}

/// The lists that name the listing's images. `finder` is made only if there may be any.
std::vector<List> find_lists(const Request& request, const Listing& listing,
                             std::optional<ItemFinder>& finder) {
  const std::optional<Path>& given = request.options.splits;
  if (given && is_file(*given)) {
    return lists_in_table(*given, finder.emplace(listing));
  }
  // Labels for whole images are the business of the table layout, unless the images have others.
  const SourceFields& source_fields = listing.summary().fields;
  const bool annotated = source_fields.has_instances() || source_fields.has_mask();
  std::vector<List> lists;
  for (List& list : named_lists(request)) {
    if (!given && listing.explains(list.file.native())) {
      continue;
    }
    ItemFinder& items = finder ? *finder : finder.emplace(listing);
    list.has_labels = !names_images(list, items);
    if (!list.has_labels || ((annotated || given) && names_images(list, items))) {
      lists.push_back(std::move(list));
    }
  }
  const Path table =
      lists.empty() && annotated && !given ? find_split_table(request, listing) : Path();
  return table.empty() ? lists : lists_in_table(table, finder.emplace(listing));
}

/// Throws Refusal unless there is one list for each split, and all lie in one folder.
void check_one_set(const std::vector<List>& lists) {
  constexpr std::size_t kMaxRemedies = 4;
  std::set<std::string> splits;
  std::set<Path> folders;
  std::set<Path> patterns;
  std::vector<std::string> files;
  for (const auto& [file, split, rows, has_labels] : lists) {
    splits.insert(split);
    folders.insert(file.parent_path());
    files.push_back(file);
    if (const std::string marked = with_split_marked(file.filename(), "{}");
        marked != file.filename()) {
      patterns.insert(file.parent_path() / marked);
    }
  }
  if (splits.size() == lists.size()) {
    return;
  }
  std::vector<Remedy> remedies;
  for (const Path& pattern : patterns) {
    if (remedies.size() < kMaxRemedies) {
      remedies.insert(
          remedies.begin(),
          {"To read the lists " + quote(pattern.filename().native()) +
               (folders.size() > 1 ? " in " + quote(pattern.parent_path().native()) : ""),
           {{"splits", pattern}}});
    }
  }
  fail_with(remedies, "several lists define the same split: {}", quote_all(files, 4));
}

/// For each item, the splits whose lists name it.
std::vector<std::vector<std::string>> read_lists(const std::vector<List>& lists, ItemFinder& finder,
                                                 const Heartbeat& heartbeat, Listing& listing) {
  std::vector<std::vector<std::string>> splits(listing.items.size());
  std::vector<Path> absent;
  for (const List& list : lists) {
    const auto read = [&](std::string_view line, std::int64_t number) {
      heartbeat();
      const std::vector<std::size_t> found = items_on(line, list, finder);
      if (found.empty() && (number > 1 || extension_of(list.file) != ".csv")) {
        absent.push_back(listing.root / written_path(line));
      }
      for (const std::size_t item : found) {
        if (finder.key(item) != finder.key(found[0])) {
          fail_at(list.file, number,
                  fmt::format("{} could be {} or {}. Add its folder to the list", excerpt(line),
                              quote(finder.key(found[0])), quote(finder.key(item))));
        }
        if (!is_among(splits[item], list.split)) {
          splits[item].push_back(list.split);
        }
      }
    };
    if (list.rows.empty()) {
      for_each_line(read_text(list.file, kMaxListFileBytes), read);
    }
    for (const auto& [name, number] : list.rows) {
      read(name, number);
    }
  }
  listing.notice_paths("found no image for", absent, "name", "in the split lists");
  return splits;
}

/// Gives each item its splits, and leaves out one without any if its own split is among `listed`.
void assign_splits(const std::vector<std::vector<std::string>>& splits,
                   const std::set<std::string>& listed, Listing& listing) {
  std::vector<Path> unlisted;
  std::vector<SourceItem> kept;
  for (std::size_t i = 0; i < splits.size(); ++i) {
    SourceItem& item = listing.items[i];
    if (splits[i].empty() && !item.splits.empty() && listed.contains(item.splits[0])) {
      listing.explain(unlisted.emplace_back(item.file));
      if (!item.mask_file.empty()) {
        listing.explain(item.mask_file);
      }
      continue;
    }
    if (!splits[i].empty()) {
      item.splits = splits[i];
    }
    kept.push_back(std::move(item));
  }
  listing.items = std::move(kept);
  listing.notice_paths("skipped", unlisted, "image", "missing from the split lists");
}

/// What `--splits` would be for these lists.
Path option_for(const std::vector<List>& lists) {
  const Path first = lists[0].file;
  const auto is_beside = [&](const List& list) { return folder_of(list.file) == folder_of(first); };
  return std::ranges::all_of(lists, is_beside) ? folder_of(first) : Path();
}

}  // namespace

bool may_have_split_lists(const Request& request) {
  return request.options.splits || !named_lists(request).empty();
}

std::optional<Path> apply_split_lists(const Request& request, Listing& listing) {
  const std::optional<Path>& given = request.options.splits;
  std::optional<ItemFinder> finder;
  const std::vector<List> lists = find_lists(request, listing, finder);
  if (lists.empty() && given) {
    fail(
        "found no splits in --splits {}. It must be a table with the image names and a `split` "
        "column, or contain lists such as train.txt with one image name on each line",
        quote(given->native()));
  }
  if (lists.empty() || !finder) {
    return std::nullopt;
  }
  check_one_set(lists);
  const std::size_t notices = listing.summary().notices.size();
  const auto splits = read_lists(lists, *finder, request.heartbeat, listing);
  std::set<std::string> listed;
  for (const List& list : lists) {
    listed.insert(list.split == "trainval" ? "train" : list.split);
  }
  bool agree = true;
  for (std::size_t i = 0; i < splits.size(); ++i) {
    const std::vector<std::string>& own = listing.items[i].splits;
    // "train" is also the split of an image whose layout gives none.
    if (!given && !splits[i].empty() && !own.empty() && own[0] != "train" &&
        !is_among(splits[i], own[0])) {
      listing.summary().notices.resize(notices);
      return std::nullopt;  // The lists stay unexplained, and the user decides.
    }
    agree =
        agree && (splits[i].empty() ? own.empty() || !listed.contains(own[0]) : splits[i] == own);
  }
  assign_splits(splits, listed, listing);
  for (const List& list : lists) {
    if (given || !list.has_labels) {
      listing.explain(list.file);
      // Some datasets have each list as JSON too.
      listing.explain(Path(list.file).replace_extension(".json"));
    }
  }
  if (given || agree) {
    return given;
  }
  if (option_for(lists).empty()) {
    fail(
        "the split lists are in several folders, such as {} and {}. Select them by passing a "
        "pattern to --splits",
        quote(lists.front().file.native()), quote(lists.back().file.native()));
  }
  return option_for(lists);
}

}  // namespace dlcache
