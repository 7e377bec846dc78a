// A YoloConfig holds the description of a dataset: Ultralytics' data.yaml, or darknet's obj.data.
#pragma once

#include "sources/listing.hpp"

namespace dlcache {

/// Looks only at the file's extension.
bool is_darknet_config(const Path& file);

/// Returns the dataset's configuration files, the shallowest first. A YAML file counts even if it
/// has only `names`. It opens a bounded number of files.
std::vector<Path> find_yolo_configs(const Request& request);

/// Returns whether a configuration file also says where the images are.
bool names_splits(const Path& file);

/// A folder of images, or a list of them, that the file names for a split.
struct YoloEntry {
  std::string key;
  std::string split;
  Path written;
  /// This is where `written` was found on this machine, or is empty.
  Path place;
};

struct YoloConfig {
  /// Reads the file and finds its entries, whose paths are often another machine's. Throws Refusal
  /// if one fits several folders.
  YoloConfig(Path path, const Request& request);

  /// How well the entries match what was found. A match `beside` the file is the surest.
  enum class Match : std::uint8_t { none, elsewhere, beside };

  Path file;
  /// This file names the classes. It is empty if darknet's list of names was not found.
  Path names;
  /// The entries are relative to this folder.
  Path root;
  std::vector<YoloEntry> entries;
  Match match = Match::none;
  /// Whether it has a `download` entry, as the files that trainers ship for public datasets do.
  bool downloads = false;
  std::vector<std::string> notices;
};

/// Returns the suffixes of a path, the longest first. "valid/images" is not shortened to "images",
/// which could be another split's folder.
std::vector<Path> tails_of(const Path& written);

}  // namespace dlcache
