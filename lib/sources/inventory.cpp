#include "sources/inventory.hpp"

#include <algorithm>

#include "sources/image_walk.hpp"
#include "sources/paths.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

void finish(Folder& folder) {
  std::ranges::sort(folder.others);
  std::ranges::sort(folder.folders, {}, &Folder::name);
  folder.total_images = std::ssize(folder.images);
  for (Folder& inner : folder.folders) {
    finish(inner);
    folder.total_images += inner.total_images;
  }
}

Folder walk(const Path& path, const Heartbeat& heartbeat) {
  Folder root;
  root.path = path;
  root.name = path.filename();
  // The folders that the walk is in, each with the length of its key.
  std::vector<std::pair<Folder*, std::size_t>> open = {{&root, 0}};
  // Returns the folder that holds the key, and leaves only the name in `key`.
  const auto place = [&](std::string_view& key) -> Folder& {
    heartbeat();
    const std::size_t start = key.rfind('/') + 1;
    while (open.back().second > start) {
      open.pop_back();
    }
    key.remove_prefix(start);
    return *open.back().first;
  };
  const auto add_entry = [&](WalkEntry entry) {
    const bool is_a_folder = entry.key.ends_with('/');
    std::string_view name(entry.key.data(), entry.key.size() - (is_a_folder ? 1 : 0));
    Folder& parent = place(name);
    if (!is_a_folder) {
      parent.images.emplace_back(name);
      return;
    }
    Folder& folder = parent.folders.emplace_back();
    folder.path = parent.path / name;
    folder.name = name;
    folder.problem = std::move(entry.problem);
    open.emplace_back(&folder, entry.key.size());
  };
  walk_images(path, add_entry, [&](std::string_view key) {
    Folder& parent = place(key);
    parent.others.emplace_back(key);
  });
  finish(root);
  return root;
}

}  // namespace

void Folder::for_each(const std::function<void(const Folder&)>& visit) const {
  visit(*this);
  for (const Folder& inner : folders) {
    inner.for_each(visit);
  }
}

std::vector<Path> Folder::files(std::initializer_list<std::string_view> extensions) const {
  std::vector<Path> found;
  for_each([&](const Folder& folder) {
    for (const std::string& file : folder.others) {
      if (is_among(extensions, lower_case(file.substr(std::min(file.rfind('.'), file.size()))))) {
        found.push_back(folder.path / file);
      }
    }
  });
  return found;
}

std::vector<const Folder*> Folder::folders_with_images() const {
  std::vector<const Folder*> found;
  for (const Folder& inner : folders) {
    if (inner.total_images > 0) {
      found.push_back(&inner);
    }
  }
  return found;
}

const Folder* Folder::find(const Path& folder) const {
  const Path below = folder.lexically_relative(path);
  const Folder* found = below.empty() ? nullptr : this;
  for (const Path& part : below) {
    if (found != nullptr && part != "." && !part.empty()) {
      const auto next = std::ranges::lower_bound(found->folders, part.native(), {}, &Folder::name);
      found = next != found->folders.end() && next->name == part ? &*next : nullptr;
    }
  }
  return found;
}

const Folder& Inventory::folder(const Path& path) {
  for (const Folder& root : roots_) {
    if (const Folder* found = root.find(path); found != nullptr && found->problem.empty()) {
      return *found;
    }
  }
  return roots_.emplace_back(walk(path, heartbeat_));
}

}  // namespace dlcache
