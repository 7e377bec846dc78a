// Finds the files that each label a whole dataset or one of its splits, and chooses among them.
#pragma once

#include "sources/layouts/label_paths.hpp"

namespace dlcache {

/// Returns up to a few hundred files with this extension, the shallowest first. A folder with very
/// many probably has one for each image, so it gives only those with names such as "annotations".
std::vector<Path> label_file_candidates(const Request& request, std::string_view extension);

/// Returns the split in a label file's name or in its folders below SOURCE, or an empty string.
std::string split_of_labels(const Request& request, const Path& file);

/// A label file and its split, which is empty if it is the only file and nothing names a split.
struct LabelFile {
  Path path;
  std::string split;
};

/// Returns one of `files` for each split. Throws Refusal if they belong to several datasets, or if
/// the choice is ambiguous. With `--format`, extra files beside a complete set are skipped.
std::vector<LabelFile> choose_label_files(const Request& request, std::span<const Path> files,
                                          Listing& listing);

/// Takes the items' splits from their folders, if all lie in split folders and there are several
/// splits. Call it when the label file's name gives no split.
void take_splits_from_folders(const Request& request, Listing& listing);

}  // namespace dlcache
