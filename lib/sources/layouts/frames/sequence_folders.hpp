// Tells which of a dataset's folders are sequences of frames, and which hold their masks.
#pragma once

#include "sources/listing.hpp"

namespace dlcache {

/// A folder and the names of the images that lie directly in it.
struct ImageFolder {
  Path path;
  std::vector<std::string> names;
};

/// The frames of one video, and their masks.
struct SequenceFolder {
  /// This is its path without folders that only describe content, such as "JPEGImages/480p".
  Path name;
  ImageFolder frames;
  /// The masks' folder need not exist. It is unset if the layout has no place for masks.
  std::optional<ImageFolder> masks;
};

/// All the sequences of a dataset, in the natural order of their names.
struct SequenceFolders {
  std::vector<SequenceFolder> sequences;
  /// This is the folder chosen among alternatives such as "480p" and "1080p", or is empty.
  std::string resolution;
  /// This is the folder of masks that the user gave, or is empty.
  Path masks;
};

/// Also sets the listing's root, and adds notices of what is skipped and any unlistable folders.
SequenceFolders find_sequences(const Request& request, Listing& listing);

}  // namespace dlcache
