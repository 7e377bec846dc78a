// A TailIndex looks up images by a tail: the last components of a path, without the extension.
#pragma once

#include <span>
#include <vector>

#include "sources/file_pattern.hpp"

namespace dlcache {

/// Returns the last `count` components of a path, or an empty string if it has fewer.
std::string_view tail_of(std::string_view path, std::size_t count);

class TailIndex {
 public:
  /// `files` must outlive this.
  explicit TailIndex(std::span<const MatchedFile> files) : files_(files) {}

  /// Returns the indices of the files whose `shared` part ends in these whole components.
  std::vector<std::size_t> ending_in(std::string_view tail);

 private:
  /// An entry pairs the hash of a tail with the index of its file.
  using Entry = std::pair<std::size_t, std::size_t>;

  std::span<const MatchedFile> files_;
  /// Level i has the tails of i + 1 components. It is built and sorted when it is first needed.
  std::vector<std::vector<Entry>> levels_;
};

/// Normalises a path from a label file: `composed`, with single forward slashes and without ".".
std::string plain_path(std::string_view written);

/// Removes the extension only if it is an image format's.
std::string_view without_image_extension(std::string_view path);

}  // namespace dlcache
