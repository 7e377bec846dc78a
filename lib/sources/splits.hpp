// Tells which split a folder, a file or a list of images stands for.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace dlcache {

/// Returns "train", "val" or "test" for a name such as "Training" or "valid", or else nothing.
std::optional<std::string> usual_split(const std::string& folder);

/// Like `usual_split`, but also accepts a name such as "dev" or "holdout". It keeps that name,
/// since only the dataset's makers know whether it is for validation or for testing.
std::optional<std::string> any_split(const std::string& folder);

/// Like `any_split`, but also accepts a usual split with generic words, such as "train_images".
std::optional<std::string> plain_split(const std::string& folder);

/// Returns the subfolders whose names `usual_split` accepts.
std::vector<Path> split_folders(const Path& folder);

/// Returns the one usual split among the words of a name, such as "val" for "instances_val2017".
std::optional<std::string> split_in_name(const std::string& name);

/// Returns a word of the name that only `any_split` accepts, such as "eval" in "instances_eval".
std::optional<std::string> other_split_in_name(const std::string& name);

/// Returns the name with `mark` in place of its first word that stands for a split.
std::string with_split_marked(std::string name, std::string_view mark);

/// Returns the split in a label file's name, or else the split that its folder stands for.
std::optional<std::string> split_of_file(const Path& file);

/// Returns the split of the first folder in a relative path that stands for one.
std::optional<std::string> split_in_path(const Path& key);

/// Reads the lists such as `train.txt` in `folder`, if there are any. Returns the splits of each
/// image, keyed by its `composed` name without the extension.
std::map<std::string, std::vector<std::string>> read_image_sets(const Path& folder);

}  // namespace dlcache
