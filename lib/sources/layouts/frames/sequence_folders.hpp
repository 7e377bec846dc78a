// Tells which of a dataset's folders are sequences of frames, and which hold their masks.
#pragma once

#include "sources/listing.hpp"

namespace dlcache {

struct ImageFolder {
  Path path;
  /// The names of the images that lie directly in it.
  std::vector<std::string> names;
};

struct SequenceFolder {
  /// Its path, without the folders that only say what is in them, such as "JPEGImages/480p".
  Path name;
  ImageFolder frames;
  /// Where its masks belong, which may not exist. Unset if the layout has no place for them.
  std::optional<ImageFolder> masks;
};

struct SequenceFolders {
  /// In the natural order of their names.
  std::vector<SequenceFolder> sequences;
  /// The folder that was chosen among such as "480p" and "1080p", or empty.
  std::string resolution;
  /// The folder of masks that the user gave, or empty.
  Path masks;
};

/// Gives `listing` its root, a notice of what is passed over, and what cannot be listed.
SequenceFolders find_sequences(const Request& request, Listing& listing);

}  // namespace dlcache
