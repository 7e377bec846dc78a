#include "sources/listing.hpp"

#include <set>
#include <utility>

#include "sources/folder_names.hpp"
#include "sources/image_walk.hpp"
#include "sources/paths.hpp"
#include "sources/spelling.hpp"
#include "sources/splits.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

/// The folders of the items' files or, if those are many, the deepest few that hold them all.
std::vector<std::string> image_folders(std::span<const SourceItem> items) {
  constexpr std::size_t kMaxFolders = 4;
  std::set<std::string_view> folders;
  for (const SourceItem& item : items) {
    if (item.problem.empty()) {
      folders.insert(std::string_view(item.file).substr(0, item.file.rfind('/')));
    }
  }
  const auto depth = [](std::string_view folder) { return std::ranges::count(folder, '/'); };
  while (folders.size() > kMaxFolders) {
    const auto deepest = depth(std::ranges::max(folders, {}, depth));
    std::set<std::string_view> above;
    for (const std::string_view folder : folders) {
      above.insert(depth(folder) == deepest ? folder.substr(0, folder.rfind('/')) : folder);
    }
    folders = std::move(above);
  }
  return {folders.begin(), folders.end()};
}

/// The sort is stable. Items are large, so it sorts their numbers and then follows each cycle.
void sort_by_key(std::vector<SourceItem>& items) {
  if (std::ranges::is_sorted(items, {}, &SourceItem::key)) {
    return;
  }
  std::vector<std::pair<std::string_view, std::size_t>> order;
  order.reserve(items.size());
  for (const SourceItem& item : items) {
    order.emplace_back(item.key, order.size());
  }
  std::ranges::sort(order);
  for (std::size_t start = 0; start < items.size(); ++start) {
    std::size_t at = start;
    while (order[at].second != start && order[at].second != at) {
      const std::size_t from = std::exchange(order[at].second, at);
      std::swap(items[at], items[from]);
      at = from;
    }
    order[at].second = at;
  }
}

}  // namespace

Path Request::dataset() const {
  if (is_folder(path)) {
    return path;
  }
  const Path folder = folder_of(path);
  const std::string name = folder.filename();
  return usual_split(name) || names_a_label_folder(name) ? folder_of(folder) : folder;
}

const Folder& Request::label_tree() const {
  return options.labels && is_folder(*options.labels) ? inventory->folder(*options.labels)
                                                      : contents();
}

void Listing::for_each(const std::function<void(SourceItem)>& visit) const {
  std::ranges::for_each(items, visit);
}

std::string Listing::key_of(const Path& file) const {
  // Nearly every file lies plainly below the root, and taking its path apart is slow.
  const std::string& name = file.native();
  if (is_inside(file, root) && name.size() > root.native().size() + 1 && root.has_filename() &&
      name.find("/.") == std::string::npos && name.find("//") == std::string::npos) {
    return name.substr(root.native().size() + 1);
  }
  return file.lexically_normal().lexically_relative(root.lexically_normal());
}

SourceItem& Listing::add(const Path& file, std::string split) {
  SourceItem& item = items.emplace_back();
  item.file = file;
  item.key = key_of(file);
  item.splits.push_back(std::move(split));
  return item;
}

void Listing::add_problem(const Path& file, std::string problem) {
  SourceItem& item = add(file, {});
  item.splits.clear();
  item.problem = std::move(problem);
}

void Listing::for_each_image(const Path& folder, const Heartbeat& heartbeat,
                             const std::function<void(const std::string&)>& visit) {
  walk_images(folder, [&](const WalkEntry& entry) {
    heartbeat();
    if (!entry.problem.empty()) {
      add_problem(folder / entry.key, entry.problem);
    } else if (!entry.is_readable_folder()) {
      visit(entry.key);
    }
  });
}

void Listing::notice_paths(std::string_view before, std::span<const Path> paths,
                           std::string_view noun, std::string_view after) {
  constexpr std::size_t kShown = 3;
  std::vector<std::string> keys;
  for (const Path& path : paths.first(std::min(paths.size(), kShown + 1))) {
    keys.push_back(key_of(path));
  }
  if (!keys.empty()) {
    summary().notices.push_back(fmt::format("{} {}{}{}: {}", before, counted(paths.size(), noun),
                                            after.empty() ? "" : " ", after,
                                            quote_all(keys, kShown)));
  }
}

void Listing::explain(const Path& path) {
  const Path plain = path.lexically_normal();
  explained_.insert(plain.has_filename() ? plain : plain.parent_path());
}

bool Listing::explains(std::string_view path) const {
  for (std::string rest(path); !explained_.empty() && !rest.empty();
       rest.resize(std::min(rest.rfind('/'), rest.size() - 1))) {
    if (explained_.contains(rest)) {
      return true;
    }
  }
  return false;
}

void Listing::merge_splits() {
  sort_by_key(items);
  std::vector<SourceItem> merged;
  // Where the next of this key's entries goes, for each split. Repeats within one stay apart.
  std::map<std::string, std::size_t> next;
  std::size_t first = 0;
  for (SourceItem& item : items) {
    if (merged.empty() || merged.back().key != item.key || item.splits.empty()) {
      next.clear();
      first = merged.size();
    }
    const std::size_t place = first + (item.splits.empty() ? 0 : next[item.splits[0]]++);
    if (place < merged.size()) {
      merged[place].splits.push_back(item.splits[0]);
    } else {
      merged.push_back(std::move(item));
    }
  }
  items = std::move(merged);
}

void Listing::finish() {
  if (!keeps_order) {
    sort_by_key(items);
  }
  std::set<std::string> splits;
  for (const SourceItem& item : items) {
    splits.insert(item.splits.begin(), item.splits.end());
  }
  summary().splits.assign(splits.begin(), splits.end());
  summary().items = std::ssize(items);
  summary().image_folders = image_folders(items);
  notice_alike(summary().classes, summary().notices);
}

std::map<std::string, std::int64_t> sort_classes(std::vector<std::string>& classes,
                                                 ClassOrder order) {
  order == ClassOrder::numeric ? std::ranges::sort(classes, numeric_less)
                               : std::ranges::sort(classes);
  std::map<std::string, std::int64_t> numbers;
  for (const std::string& name : classes) {
    numbers.emplace(name, std::ssize(numbers));
  }
  return numbers;
}

}  // namespace dlcache
