// Paths as people write them, and what a folder holds. All throw Error if the storage fails.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace dlcache {

template <typename List>
bool is_among(const List& list, std::string_view word) {
  return std::ranges::find(list, word) != list.end();
}

/// These follow links.
bool is_folder(const Path& path);
bool is_file(const Path& path);

/// Also true of a dangling link, and where permission to look is lacking.
bool may_exist(const Path& path);

/// In lower case, with its dot.
std::string extension_of(const Path& path);

/// The file's name without its extension.
std::string_view stem_in(std::string_view file);

/// Whether the name ends in this lower-case extension, in any letter case.
bool has_extension(std::string_view name, std::string_view extension);

/// A path as a label file gives it, perhaps with backslashes.
Path written_path(std::string_view text);

/// `folder / name`, but in Unicode's other spelling of `name` if only that exists.
Path file_in(const Path& folder, const Path& name);

/// The folder that holds `path`, found without following links.
Path folder_of(const Path& path);

/// Whether `path` is `folder` or lies below it, by their names alone. Both are absolute and normal.
bool is_inside(const Path& path, const Path& folder);

/// Sorted, and without hidden ones. Empty if the folder cannot be listed.
std::vector<Path> folders_in(const Path& folder);
std::vector<Path> files_in(const Path& folder, std::initializer_list<std::string_view> extensions);

/// The folders in `folder` that have one of these lower-case names, in the order of the names.
std::vector<Path> folders_named(const Path& folder, std::span<const char* const> names);

}  // namespace dlcache
