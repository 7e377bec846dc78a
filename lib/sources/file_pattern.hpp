// A FilePattern is a folder or a pattern, as `--images`, `--masks` and `--splits` take them. `{}`
// marks the part of the path that an image shares with its mask or its row, and may span folders.
// `*` stands for anything within one name. Without a `{}`, the last `*` is the shared part, unless
// the pattern names folders. A folder stands for `folder/{}`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sources/inventory.hpp"

namespace dlcache {

/// A file that a pattern matches.
struct MatchedFile {
  /// This is the file's path relative to the pattern's folder.
  std::string key;
  /// This is what each `{}` matched, `composed` and joined by "/". It never has the extension.
  std::string shared;
};

class FilePattern {
 public:
  /// Throws std::invalid_argument if the pattern has too many wildcards.
  explicit FilePattern(const Path& path);

  /// Returns the folders before the first wildcard. For a plain folder, that is the whole path.
  [[nodiscard]] const Path& folder() const { return folder_; }
  [[nodiscard]] bool is_plain_folder() const { return parts_.empty(); }

  /// Returns the shared part of a path relative to `folder()`, if the pattern matches that path
  /// with or without its extension.
  [[nodiscard]] std::optional<std::string> match(std::string_view key) const;

  /// Returns the images that the pattern matches, in no particular order.
  [[nodiscard]] std::vector<MatchedFile> images(Inventory& inventory) const;

 private:
  Path folder_;
  /// Each part is literal text, "*" or "{}".
  std::vector<std::string> parts_;
  /// If the pattern has no `{}`, these are its parts when it is taken to name folders.
  std::vector<std::string> as_folders_;
};

}  // namespace dlcache
