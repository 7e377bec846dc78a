#include "sources/split_lists.hpp"

#include <set>

#include "sources/folder_names.hpp"
#include "sources/layouts/tail_index.hpp"
#include "sources/paths.hpp"
#include "sources/splits.hpp"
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
};

std::optional<std::string> split_of_list(const std::string& stem) {
  return is_among(words_of(stem), "trainval") ? "trainval" : split_in_name(stem);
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
        own.push_back({folder.path / name, *split});
      }
    }
    if (given || (own.size() <= kMaxListsInFolder && lists.size() < kMaxLists)) {
      lists.insert(lists.end(), own.begin(), own.end());
    }
  });
  return lists;
}

/// Finds the items that lines name.
class ItemFinder {
 public:
  explicit ItemFinder(const Listing& listing)
      : names_(names_of(listing)),
        folders_(folders_of(names_)),
        index_(names_),
        folder_index_(folders_) {}

  /// Those that share the longest tail of the path. A second path on the line is the image's mask.
  std::vector<std::size_t> find(std::string_view line, const std::string& split) {
    std::vector<std::size_t> found = find_path(line, split);
    const std::size_t gap = line.find_first_of(" \t,");
    if (found.empty() && gap != std::string_view::npos && without_image_extension(line) != line) {
      found = find_path(line.substr(0, gap), split);
    }
    return found;
  }

  [[nodiscard]] const std::string& key(std::size_t item) const { return names_[item].key; }

 private:
  static std::vector<MatchedFile> names_of(const Listing& listing) {
    std::vector<MatchedFile> names;
    names.reserve(listing.items.size());
    for (const SourceItem& item : listing.items) {
      names.push_back({item.key, std::string(without_image_extension(plain_path(item.key)))});
    }
    return names;
  }

  static std::vector<MatchedFile> folders_of(std::span<const MatchedFile> names) {
    std::set<std::string> folders;
    for (const MatchedFile& name : names) {
      folders.insert(
          name.shared.substr(0, std::max<std::size_t>(name.shared.rfind('/') + 1, 1) - 1));
    }
    std::vector<MatchedFile> found;
    found.reserve(folders.size());
    for (const std::string& folder : folders) {
      found.push_back({{}, folder});
    }
    return found;
  }

  std::vector<std::size_t> find_path(std::string_view written, const std::string& split) {
    constexpr std::size_t kLongestTail = 32;
    const std::string path = plain_path(written);
    const std::string_view stem = without_image_extension(path);
    const auto parts = static_cast<std::size_t>(std::ranges::count(stem, '/')) + 1;
    std::vector<std::size_t> found;
    for (std::size_t count = std::min(parts, kLongestTail); count > 0 && found.empty(); --count) {
      const std::string_view tail = tail_of(stem, count);
      found = index_.ending_in(tail);
      // The line's own folder is here, so the image is missing and not elsewhere.
      if (found.empty() && count > 1 &&
          !folder_index_.ending_in(tail.substr(0, tail.rfind('/'))).empty()) {
        break;
      }
    }
    const auto keep = [&](const auto& test) {
      if (found.size() > 1 && std::ranges::any_of(found, test)) {
        std::erase_if(found, std::not_fn(test));
      }
    };
    keep([&](std::size_t item) { return split_in_path(key(item)) == split; });
    keep([&](std::size_t item) { return key(item).ends_with(tail_of(path, 1)); });
    return found;
  }

  std::vector<MatchedFile> names_;
  std::vector<MatchedFile> folders_;
  TailIndex index_;
  TailIndex folder_index_;
};

/// Whether most of the first lines name an image and nothing else.
bool names_images(const List& list, ItemFinder& finder) {
  constexpr std::size_t kStartBytes = 8192;
  int lines = 0;
  int hits = 0;
  for_each_line(read_start(list.file, kStartBytes), [&](std::string_view line, std::int64_t) {
    ++lines;
    hits += finder.find(line, list.split).empty() ? 0 : 1;
  });
  return hits > 0 && 2 * hits >= lines;
}

/// Throws Refusal unless there is one list for each split, and all lie in one folder.
void check_one_set(const std::vector<List>& lists) {
  constexpr std::size_t kMaxRemedies = 4;
  std::set<std::string> splits;
  std::set<Path> folders;
  std::set<Path> patterns;
  std::vector<std::string> files;
  for (const auto& [file, split] : lists) {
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
  fail_with(remedies, "several lists give the same split: {}", quote_all(files, 4));
}

/// For each item, the splits whose lists name it.
std::vector<std::vector<std::string>> read_lists(const std::vector<List>& lists, ItemFinder& finder,
                                                 const Tick& tick, Listing& listing) {
  std::vector<std::vector<std::string>> splits(listing.items.size());
  std::vector<Path> absent;
  for (const List& list : lists) {
    for_each_line(
        read_text(list.file, kLargestListFile), [&](std::string_view line, std::int64_t number) {
          tick();
          const std::vector<std::size_t> found = finder.find(line, list.split);
          if (found.empty() && (number > 1 || extension_of(list.file) != ".csv")) {
            absent.push_back(listing.root / written_path(line));
          }
          for (const std::size_t item : found) {
            if (finder.key(item) != finder.key(found[0])) {
              fail_at(list.file, number,
                      fmt::format("{} could be {} or {}. Write its folder too", excerpt(line),
                                  quote(finder.key(found[0])), quote(finder.key(item))));
            }
            if (!is_among(splits[item], list.split)) {
              splits[item].push_back(list.split);
            }
          }
        });
  }
  listing.notice_paths("found no image for", absent, "name(s) in the lists of splits");
  return splits;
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
  std::vector<List> lists = named_lists(request);
  std::erase_if(lists,
                [&](const List& list) { return !given && listing.explains(list.file.native()); });
  if (lists.empty() && !given) {
    return std::nullopt;
  }
  ItemFinder finder(listing);
  std::erase_if(lists, [&](const List& list) { return !names_images(list, finder); });
  if (lists.empty() && given) {
    fail("--splits {} has no list such as train.txt that names one of the images on each line",
         quote(given->native()));
  }
  if (lists.empty()) {
    return std::nullopt;
  }
  check_one_set(lists);
  const std::size_t notices = listing.summary().notices.size();
  const auto splits = read_lists(lists, finder, request.tick, listing);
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
  listing.notice_paths("left out", unlisted, "image(s) that no list of a split names");
  for (const List& list : lists) {
    listing.explain(list.file);
    // Some datasets have each list as JSON too.
    listing.explain(Path(list.file).replace_extension(".json"));
  }
  if (given || agree) {
    return given;
  }
  if (option_for(lists).empty()) {
    fail(
        "the lists of splits lie in several folders, such as {} and {}. Give a pattern for them "
        "with --splits",
        quote(lists.front().file.native()), quote(lists.back().file.native()));
  }
  return option_for(lists);
}

}  // namespace dlcache
