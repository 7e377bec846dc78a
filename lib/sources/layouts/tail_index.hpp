// Images by the last parts of their paths, without the extension.
#pragma once

#include <span>
#include <vector>

#include "sources/file_pattern.hpp"

namespace dlcache {

/// The last `count` parts of a path. Empty if it has fewer.
std::string_view tail_of(std::string_view path, std::size_t count);

class TailIndex {
 public:
  /// `files` must outlive this.
  explicit TailIndex(std::span<const MatchedFile> files) : files_(files) {}

  /// The numbers of the files whose shared part ends in these whole parts.
  std::vector<std::size_t> ending_in(std::string_view tail);

 private:
  /// A tail's hash, and the file's number.
  using Entry = std::pair<std::size_t, std::size_t>;

  std::span<const MatchedFile> files_;
  /// For each count of parts, from one. A level is sorted when it is first needed.
  std::vector<std::vector<Entry>> levels_;
};

/// A written path with slashes, `composed`, and without "." and repeated slashes.
std::string plain_path(std::string_view written);

/// Without the extension, if that is an image's.
std::string_view without_image_extension(std::string_view path);

}  // namespace dlcache
