// Finding a dataset's parts by the names that people give them.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace dlcache {

template <typename List>
bool is_among(const List& list, std::string_view word) {
  return std::ranges::find(list, word) != list.end();
}

/// These follow links, and never throw.
bool is_folder(const Path& path);
bool is_file(const Path& path);

/// Also true of a dangling link, and where the answer cannot be had.
bool may_exist(const Path& path);

/// In lower case, with its dot.
std::string extension_of(const Path& path);

/// A path as a label file gives it, perhaps with backslashes.
Path written_path(std::string_view text);

/// `folder / name`, but in Unicode's other spelling of `name` if only that exists.
Path file_in(const Path& folder, const Path& name);

/// The folder that holds `path`, found without following links.
Path folder_of(const Path& path);

/// Sorted, and without hidden ones. Empty if the folder cannot be listed.
std::vector<Path> folders_in(const Path& folder);
std::vector<Path> files_in(const Path& folder, std::initializer_list<std::string_view> extensions);

/// The folders in `folder` that have one of these lower-case names, in the order of the names.
std::vector<Path> folders_named(const Path& folder, std::span<const char* const> names);

/// The split that a folder's name stands for, or nothing.
std::optional<std::string> usual_split(const std::string& folder);

/// The folders in `folder` whose names stand for a split.
std::vector<Path> split_folders(const Path& folder);

/// The split among the words of a name, such as "instances_val2017".
std::optional<std::string> split_in_name(const std::string& name);

/// The split that a label file's name gives, or else its folder's.
std::optional<std::string> split_of_file(const Path& file);

/// The split of the first folder in a relative path that stands for one.
std::optional<std::string> split_in_path(const Path& key);

/// The file `name` in `folder`. A name without an image's extension may leave it out.
Path image_named(const Path& folder, const Path& name);

/// Where the images are that `labels` names: in `given` if there is one, and otherwise near the
/// file. Throws Error, saying where it looked, if it finds none of them.
Path find_image_folder(const Path& labels, const std::optional<Path>& given,
                       std::span<const std::string> names);

}  // namespace dlcache
