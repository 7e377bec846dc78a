// A folder or a pattern, as `--images`, `--masks` and `--splits` take them. In a pattern, `{}`
// marks the part of the path that an image shares with its mask or its row, and may span folders.
// `*` stands for anything within one name. Without a `{}`, the last `*` is the shared part, unless
// the pattern names folders. A folder stands for `folder/{}`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sources/inventory.hpp"

namespace dlcache {

struct MatchedFile {
  /// The path below the pattern's folder.
  std::string key;
  /// What the marks matched, `composed` and joined by "/". It never has the file's extension.
  std::string shared;
};

class FilePattern {
 public:
  /// Throws std::invalid_argument if it has too many marks.
  explicit FilePattern(const Path& path);

  /// The folders before the first mark. For a plain folder, that is all of it.
  [[nodiscard]] const Path& folder() const { return folder_; }
  [[nodiscard]] bool is_plain_folder() const { return parts_.empty(); }

  /// The shared part of a path below `folder`, if the pattern matches that path, with or without
  /// its extension.
  [[nodiscard]] std::optional<std::string> match(std::string_view key) const;

  /// The images that it matches, in no particular order.
  [[nodiscard]] std::vector<MatchedFile> images(Inventory& inventory) const;

 private:
  Path folder_;
  /// Literal text, "*" and "{}".
  std::vector<std::string> parts_;
  /// Those of a pattern without a `{}`, read as folders.
  std::vector<std::string> as_folders_;
};

}  // namespace dlcache
