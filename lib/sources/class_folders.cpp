#include "sources/class_folders.hpp"

#include <algorithm>
#include <map>

#include "sources/escape.hpp"
#include "sources/image_walk.hpp"
#include "sources/spelling.hpp"
#include "sources/splits.hpp"
#include "sources/stray_labels.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

/// Up to and including the first slash; empty without one.
std::string_view first_folder(std::string_view key) { return key.substr(0, key.find('/') + 1); }

std::string_view without_slash(std::string_view folder) {
  return folder.substr(0, folder.size() - 1);
}

bool is_number(const std::string& name) {
  return name.find_first_not_of("0123456789") == std::string::npos;
}

class ClassFolders final : public Source {
 public:
  ClassFolders(Path root, const SourceOptions& options, const Tick& tick);

  [[nodiscard]] const SourceSummary& summary() const override { return summary_; }
  void for_each(const std::function<void(SourceItem)>& visit) const override;

 private:
  /// Image counts for a folder and the folders below it, as deep as splits and classes go.
  struct Census {
    std::int64_t direct = 0;
    std::int64_t total = 0;
    std::map<std::string, Census> folders;

    [[nodiscard]] std::vector<std::string> folders_with_images() const;
  };

  struct SplitFolder {
    std::string split;
    bool has_classes = false;
  };

  [[nodiscard]] SourceFormat recognise(const Census& root) const;
  [[nodiscard]] bool uses_folders(const std::string& prefix, const Census& census);
  void add_split(const std::string& prefix, const std::string& split, const Census& census);
  void number_classes(ClassOrder order);
  void notice_missing_labels(const Census& census);

  Path root_;
  SourceSummary summary_;
  /// By the prefix of their keys.
  std::map<std::string, SplitFolder, std::less<>> split_folders_;
  std::map<std::string, std::int64_t, std::less<>> labels_;
};

std::vector<std::string> ClassFolders::Census::folders_with_images() const {
  std::vector<std::string> names;
  for (const auto& [name, folder] : folders) {
    if (folder.total > 0) {
      names.push_back(name);
    }
  }
  return names;
}

ClassFolders::ClassFolders(Path root, const SourceOptions& options, const Tick& tick)
    : root_(std::move(root)) {
  Census census;
  std::int64_t unreadable = 0;
  StrayLabels strays;
  const auto count = [&](const WalkEntry& entry) {
    tick();
    strays.add_entry(entry.key);
    unreadable += entry.problem.empty() ? 0 : 1;
    const int images = entry.key.ends_with('/') ? 0 : 1;
    std::string_view rest = entry.key;
    Census* level = &census;
    level->total += images;
    for (int depth = 0; depth < 2 && !first_folder(rest).empty(); ++depth) {
      level = &level->folders[std::string(without_slash(first_folder(rest)))];
      level->total += images;
      rest.remove_prefix(first_folder(rest).size());
    }
    level->direct += images;
  };
  walk_images(root_, count, [&](const std::string& key) { strays.add_text_file(key); });
  if (census.total + unreadable == 0) {
    fail("found no images under {}. dlcache reads JPEG, PNG, TIFF, WebP and BMP",
         quote(root_.native()));
  }
  if (!options.format) {
    strays.check(root_, summary_.notices);
  }
  summary_.items = unreadable;
  summary_.format = options.format ? *options.format : recognise(census);

  if (summary_.format != SourceFormat::splits) {
    add_split("", "train", census);
  } else if (uses_folders("", census)) {
    for (const std::string& name : census.folders_with_images()) {
      add_split(name + "/", usual_split(name).value_or(as_utf8(name)), census.folders.at(name));
    }
  }
  if (options.format && options.format != SourceFormat::images && census.direct == census.total) {
    fail("{} has no folders of images to serve as {}", quote(root_.native()),
         name_of(summary_.format));
  }
  number_classes(options.class_order);
  notice_missing_labels(census);
  summary_.kinds.label = !summary_.classes.empty();
  summary_.description = summary_.kinds.label ? "class folders" : "a folder of images";
  std::ranges::transform(summary_.classes, summary_.classes.begin(), as_utf8);
}

void ClassFolders::notice_missing_labels(const Census& census) {
  const auto train = std::ranges::find(
      split_folders_, "train", [](const auto& split_folder) { return split_folder.second.split; });
  for (const auto& [prefix, split_folder] : split_folders_) {
    if (!labels_.empty() && !split_folder.has_classes) {
      summary_.notices.push_back(
          fmt::format("{} has no class folders, so its images get the label -1", quote(prefix)));
    }
  }
  if (summary_.format == SourceFormat::splits && train != split_folders_.end()) {
    auto trained =
        census.folders.at(std::string(without_slash(train->first))).folders_with_images();
    std::ranges::transform(trained, trained.begin(), composed);
    std::ranges::sort(trained);
    std::vector<std::string> unseen;
    std::ranges::copy_if(summary_.classes, std::back_inserter(unseen), [&](const auto& name) {
      return !std::ranges::binary_search(trained, composed(name));
    });
    if (!unseen.empty()) {
      summary_.notices.push_back("these classes have no training images: " + quote_all(unseen));
    }
  }
}

SourceFormat ClassFolders::recognise(const Census& root) const {
  std::vector<std::string> splits;
  std::vector<std::string> others;
  for (std::string& name : root.folders_with_images()) {
    (usual_split(name) ? splits : others).push_back(std::move(name));
  }
  if (others.empty()) {
    return splits.empty() ? SourceFormat::images : SourceFormat::splits;
  }
  // One such folder, with images right in it, is a class: "train" beside "bus" and "car".
  if (splits.empty() || (splits.size() == 1 && root.folders.at(splits[0]).direct > 0 &&
                         root.folders.at(others[0]).direct > 0)) {
    return SourceFormat::classes;
  }
  fail(
      "in {}, the folders {} look like splits but {} do not. Say which they all are with --format "
      "splits or --format classes, or move the odd ones away",
      quote(root_.native()), quote_all(splits), quote_all(others));
}

bool ClassFolders::uses_folders(const std::string& prefix, const Census& census) {
  const std::int64_t inside = census.total - census.direct;
  if (inside == 0) {
    return false;
  }
  const std::string place = quote((root_ / prefix).native());
  if (census.direct >= inside) {
    fail(
        "{} has {} images of its own and {} in folders, so it is unclear what the folders mean. "
        "Move the images into folders, or compile all without labels with --format images",
        place, census.direct, inside);
  }
  if (census.direct > 0) {
    summary_.notices.push_back(fmt::format(
        "left out {} image(s) that lie in {} itself, beside its folders", census.direct, place));
  }
  std::vector<std::string> empty;
  for (const auto& [name, folder] : census.folders) {
    if (folder.total == 0) {
      empty.push_back(prefix + name);
    }
  }
  if (!empty.empty()) {
    summary_.notices.push_back("passed over folders without images: " + quote_all(empty));
  }
  return true;
}

void ClassFolders::add_split(const std::string& prefix, const std::string& split,
                             const Census& census) {
  for (const auto& [other, split_folder] : split_folders_) {
    if (split_folder.split == split) {
      fail("in {}, both {} and {} would be the split {}. Rename or merge them",
           quote(root_.native()), quote(other), quote(prefix), quote(split));
    }
  }
  const bool has_classes = summary_.format != SourceFormat::images && uses_folders(prefix, census);
  split_folders_[prefix] = {split, has_classes};
  summary_.splits.push_back(split);
  summary_.items += census.total - (has_classes ? census.direct : 0);
  if (has_classes) {
    for (const std::string& name : census.folders_with_images()) {
      labels_[name] = 0;
    }
  }
}

void ClassFolders::number_classes(ClassOrder order) {
  auto& classes = summary_.classes;
  // The splits may spell a name in both of Unicode's ways. The first stands for the class.
  std::map<std::string, std::int64_t> numbers;
  for (const auto& [name, label] : labels_) {
    if (numbers.emplace(composed(name), 0).second) {
      classes.push_back(name);
    }
  }
  if (order == ClassOrder::numeric) {
    std::ranges::sort(classes, numeric_less);
  } else if (std::ranges::all_of(classes, is_number) &&
             !std::ranges::is_sorted(classes, numeric_less)) {
    summary_.notices.push_back(
        fmt::format("the classes are sorted as text, as torchvision does: {}. --class-order "
                    "numeric sorts them by value",
                    quote_all(classes, 4)));
  }
  for (std::int64_t label = 0; const std::string& name : classes) {
    numbers[composed(name)] = label++;
  }
  for (auto& [name, label] : labels_) {
    label = numbers[composed(name)];
  }
  notice_alike(classes, summary_.notices);
}

void ClassFolders::for_each(const std::function<void(SourceItem)>& visit) const {
  const std::string folder_path = root_ / "";
  walk_images(root_, [&](WalkEntry entry) {
    const std::string_view key = entry.key;
    if (entry.is_readable_folder()) {
      return;
    }
    SourceItem item;
    item.file = folder_path + entry.key;
    item.key = entry.key;
    item.problem = std::move(entry.problem);
    if (item.problem.empty()) {
      const bool split = summary_.format == SourceFormat::splits;
      const std::string_view prefix = split ? first_folder(key) : "";
      const std::string_view folder = first_folder(key.substr(prefix.size()));
      const auto split_folder = split_folders_.find(prefix);
      const bool labelled =
          split_folder != split_folders_.end() && split_folder->second.has_classes;
      if ((split && prefix.empty()) || (labelled && folder.empty())) {
        return;  // The summary has a notice about it.
      }
      const auto label = labels_.find(without_slash(folder));
      if (split_folder == split_folders_.end() || (labelled && label == labels_.end())) {
        fail("{} appeared while the build was running. Run it again", quote(item.file));
      }
      item.splits = {split_folder->second.split};
      item.label = labelled ? label->second : -1;
    }
    visit(std::move(item));
  });
}

}  // namespace

std::unique_ptr<Source> open_class_folders(const Path& root, const SourceOptions& options,
                                           const Tick& tick) {
  return std::make_unique<ClassFolders>(root, options, tick);
}

}  // namespace dlcache
