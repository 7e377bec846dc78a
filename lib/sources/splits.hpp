// Which split a folder, a file or a list of images stands for.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace dlcache {

/// The split that a folder's name stands for, or nothing.
std::optional<std::string> usual_split(const std::string& folder);

/// As `usual_split`, but a name such as "dev" or "holdout" is a split too. It keeps that name,
/// since only the dataset's makers know whether it is for validation or for testing.
std::optional<std::string> any_split(const std::string& folder);

/// As `any_split`, but the name may have words that say nothing more, as "train_images" has.
std::optional<std::string> plain_split(const std::string& folder);

/// The folders in `folder` whose names stand for a split.
std::vector<Path> split_folders(const Path& folder);

/// The split among the words of a name, such as "instances_val2017".
std::optional<std::string> split_in_name(const std::string& name);

/// The word in a name that only `any_split` takes for a split, such as "eval" in "instances_eval".
std::optional<std::string> other_split_in_name(const std::string& name);

/// The name with `mark` in place of its first word that stands for a split.
std::string with_split_marked(std::string name, std::string_view mark);

/// The split that a label file's name gives, or else its folder's.
std::optional<std::string> split_of_file(const Path& file);

/// The split of the first folder in a relative path that stands for one.
std::optional<std::string> split_in_path(const Path& key);

/// The splits of each image, by its `composed` name without the extension, from lists such as
/// `train.txt` in `folder`. Empty without such lists.
std::map<std::string, std::vector<std::string>> read_image_sets(const Path& folder);

}  // namespace dlcache
