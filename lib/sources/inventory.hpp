// The names of all files under a folder, listed once. Layouts are recognised from these, and a
// reading is checked against them. One thread uses an inventory at a time.
#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace dlcache {

/// Called often during a long walk. It may throw to give up.
using Tick = std::function<void()>;

/// What `walk_images` finds in a folder. All lists are sorted.
struct Folder {
  Path path;
  std::string name;
  /// The names of the images that lie right in it.
  std::vector<std::string> images;
  /// The names of its other files.
  std::vector<std::string> others;
  std::vector<Folder> folders;
  /// How many images lie in it and below it.
  std::int64_t total_images = 0;
  /// Why it cannot be listed.
  std::string problem;

  /// Visits this folder, and then all below it, each before its own folders.
  void for_each(const std::function<void(const Folder&)>& visit) const;

  /// The files in and below it that are not images and have one of these lower-case extensions.
  [[nodiscard]] std::vector<Path> files(std::initializer_list<std::string_view> extensions) const;

  /// Those of `folders` that have images in or below them.
  [[nodiscard]] std::vector<const Folder*> folders_with_images() const;

  /// This folder or one below it, by its absolute path. Null if there is none.
  [[nodiscard]] const Folder* find(const Path& folder) const;
};

class Inventory {
 public:
  explicit Inventory(Tick tick) : tick_(std::move(tick)) {}

  /// Walks the folder at this absolute path, unless it lies in one that was walked already. The
  /// result lasts as long as the inventory. Throws Error if the folder cannot be listed.
  const Folder& folder(const Path& path);

 private:
  Tick tick_;
  std::deque<Folder> roots_;
};

}  // namespace dlcache
