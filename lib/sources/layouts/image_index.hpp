// The images that label files may belong to, by their names without the extension.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "base/refusal.hpp"

namespace dlcache {

/// The remedy that reads the images that lie as `key` does, in every split, and not those that lie
/// as `other` does. Both keys start from `root`.
Remedy only_images_like(const Path& root, const Path& key, const Path& other);

class ImageIndex {
 public:
  ImageIndex() = default;

  /// Knowing the folder that the keys start from, `find` gives remedies where it cannot choose.
  explicit ImageIndex(Path root) : root_(std::move(root)) {}

  /// All are added before the first is looked for.
  void add(const std::string& key);

  /// For an image whose label file has another name, which is `composed` and has no extension.
  void add(const std::string& key, const std::string& name);

  /// The keys of the images that have the label file's own name.
  [[nodiscard]] std::span<const std::string> namesakes(const Path& labels) const;

  /// The key of the image with the label file's own name, since the `filename` in it is often out
  /// of date. Of several, the one whose folders are most like the label file's. Throws Error if
  /// there is none, or no best one.
  std::string find(const Path& labels, const std::string& filename);

  /// Those that `find` has not given.
  [[nodiscard]] std::vector<Path> unused(const Path& root) const;

 private:
  /// Each of thousands of videos may have a frame of the same name.
  struct Namesakes {
    std::vector<std::string> keys;
    std::vector<bool> used;
    /// For each folder's name, the keys that have it, if there are several keys.
    std::map<std::string, std::vector<std::size_t>> by_folder;
  };

  std::size_t choose(Namesakes& images, const Path& folders, const Path& filename) const;

  Path root_;
  std::map<std::string, Namesakes> by_stem_;
};

}  // namespace dlcache
