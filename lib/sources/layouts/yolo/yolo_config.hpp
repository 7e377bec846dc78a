// A file that describes a YOLO dataset: Ultralytics' data.yaml, or darknet's obj.data.
#pragma once

#include "sources/listing.hpp"

namespace dlcache {

/// By its extension.
bool is_darknet_config(const Path& file);

/// Those in the dataset, from the top down. A YAML file may have only `names`. It opens a bounded
/// number of files.
std::vector<Path> find_yolo_configs(const Request& request);

/// Whether such a file also says where images are.
bool names_splits(const Path& file);

/// A folder of images, or a list of them, that the file names for a split.
struct YoloEntry {
  std::string key;
  std::string split;
  Path written;
  /// Empty if it was not found.
  Path place;
};

struct YoloConfig {
  /// Reads the file and finds its entries, whose paths are often another machine's. Throws Refusal
  /// if one fits several folders.
  YoloConfig(Path path, const Request& request);

  /// How sure it is that the file describes the images that were found.
  enum class Match : std::uint8_t { none, elsewhere, beside };

  Path file;
  /// The file that names the classes. Empty if darknet's was not found.
  Path names;
  /// The folder that the entries start from.
  Path root;
  std::vector<YoloEntry> entries;
  Match match = Match::none;
  /// It has a `download` entry, as the files that trainers ship for public datasets do.
  bool downloads = false;
  std::vector<std::string> notices;
};

/// The ends of a path, the longest first. "valid/images" is not cut down to "images", which would
/// be another split's.
std::vector<Path> tails_of(const Path& written);

}  // namespace dlcache
