// An Inventory lists the names of all files under a folder once. Layouts are recognised from these
// names, and what a layout has read is checked against them. One thread may use it at a time.
#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace dlcache {

/// Long work calls this often, so that its caller can show progress, or throw to cancel the work.
using Heartbeat = std::function<void()>;

/// A folder and all that `walk_images` finds in it. Its lists are sorted by name.
struct Folder {
  Path path;
  std::string name;
  /// These are the names of the images, and of the other files, that lie directly in the folder.
  std::vector<std::string> images;
  std::vector<std::string> others;
  std::vector<Folder> folders;
  /// This counts the images in the folder and in all its subfolders.
  std::int64_t total_images = 0;
  /// This says why the folder cannot be listed, or is empty.
  std::string problem;

  /// Visits this folder and all below it, each before its subfolders.
  void for_each(const std::function<void(const Folder&)>& visit) const;

  /// Returns the non-image files, at any depth, that have one of these lower-case extensions.
  [[nodiscard]] std::vector<Path> files(std::initializer_list<std::string_view> extensions) const;

  /// Returns the direct subfolders that contain images at any depth.
  [[nodiscard]] std::vector<const Folder*> folders_with_images() const;

  /// Returns the folder at this absolute path, or null unless it is this one or lies below it.
  [[nodiscard]] const Folder* find(const Path& folder) const;
};

/// Walks each folder of a source once, and keeps the names of its files for every layout to search.
class Inventory {
 public:
  explicit Inventory(Heartbeat heartbeat) : heartbeat_(std::move(heartbeat)) {}

  /// Walks the folder at this absolute path, unless it lies in one that was walked already. The
  /// result lasts as long as the inventory. Throws Error if the folder cannot be listed.
  const Folder& folder(const Path& path);

 private:
  Heartbeat heartbeat_;
  std::deque<Folder> roots_;
};

}  // namespace dlcache
