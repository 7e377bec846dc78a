// The images that label files may belong to, by their names without the extension.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace dlcache {

class ImageIndex {
 public:
  /// All are added before the first is looked for.
  void add(const std::string& key);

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

  static std::size_t choose(Namesakes& images, const Path& folders, const Path& filename);

  std::map<std::string, Namesakes> by_stem_;
};

}  // namespace dlcache
