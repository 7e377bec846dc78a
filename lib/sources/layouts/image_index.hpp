// An ImageIndex finds the image that a label file belongs to, by its name without the extension.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "base/refusal.hpp"

namespace dlcache {

/// Returns a remedy that sets `--images` to match the images placed like `key`, in every split, but
/// not those placed like `other`. Both keys are relative to `root`.
Remedy only_images_like(const Path& root, const Path& key, const Path& other);

class ImageIndex {
 public:
  ImageIndex() = default;

  /// The keys are relative to `root`. With a root, `find` offers remedies when it cannot choose.
  explicit ImageIndex(Path root) : root_(std::move(root)) {}

  /// Adds an image. All images must be added before the first search.
  void add(const std::string& key);

  /// Adds an image whose label file is called `name`, which is `composed` and has no extension.
  void add(const std::string& key, const std::string& name);

  /// Returns the keys of the images that have the same name as the label file.
  [[nodiscard]] std::span<const std::string> namesakes(const Path& labels) const;

  /// Returns the key of the image named like the label file, or else like the `filename` in that
  /// file, which is often out of date. Of several, it takes the one whose folders are most like the
  /// label file's. Throws Error if there is none, or no best one.
  std::string find(const Path& labels, const std::string& filename);

  /// Returns the images that `find` has never returned.
  [[nodiscard]] std::vector<Path> unused(const Path& root) const;

 private:
  /// The images that share one name. Each of thousands of videos may have a frame of that name.
  struct Namesakes {
    std::vector<std::string> keys;
    std::vector<bool> used;
    /// If there are several keys, this maps a folder's name to the keys that contain it.
    std::map<std::string, std::vector<std::size_t>> by_folder;
  };

  std::size_t choose(Namesakes& images, const Path& folders, const Path& filename) const;

  Path root_;
  std::map<std::string, Namesakes> by_stem_;
};

}  // namespace dlcache
