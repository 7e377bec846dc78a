// Finding the files that each label a whole dataset or one of its splits, and choosing among them.
#pragma once

#include "sources/layouts/label_paths.hpp"

namespace dlcache {

/// The files with this extension that are worth opening: a few hundred at most, the shallowest
/// first. A folder with very many has one for each image, and gives only those with telling names.
std::vector<Path> label_file_candidates(const Request& request, std::string_view extension);

/// The split in a label file's name or in its folders below SOURCE. Empty if there is none.
std::string split_of_labels(const Request& request, const Path& file);

struct LabelFile {
  Path path;
  /// Empty if it is the only file, and nothing names its split.
  std::string split;
};

/// One of `files` for each split. Throws Refusal if they belong to several datasets, or if their
/// names do not settle which to read. With `--format`, files beside a whole set are passed over.
std::vector<LabelFile> choose_label_files(const Request& request, std::span<const Path> files,
                                          Listing& listing);

/// For a label file whose name gives no split. If all the items lie in the folders of splits, and
/// in more than one, those become their splits.
void take_splits_from_folders(const Request& request, Listing& listing);

}  // namespace dlcache
