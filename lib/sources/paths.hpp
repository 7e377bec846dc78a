// Path and folder operations, through which layouts reach a source's files, on the disk or in a
// mounted archive. Those that touch the filesystem throw Error if the storage fails.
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

/// These two follow symbolic links.
bool is_folder(const Path& path);
bool is_file(const Path& path);

/// Returns true also for a dangling link, and for a path that it lacks permission to examine.
bool may_exist(const Path& path);

/// Throws Error unless the path is that of a regular file.
std::shared_ptr<const ByteReader> open_source_file(const Path& path);

/// Returns nothing if the file cannot be examined.
std::optional<std::uint64_t> size_of_file(const Path& path);

/// Returns the extension in lower case, with its dot.
std::string extension_of(const Path& path);

/// Returns the file's name without its folders and its extension.
std::string_view stem_in(std::string_view file);

/// Returns whether the name ends in `extension`, in any case. `extension` must be in lower case.
bool has_extension(std::string_view name, std::string_view extension);

/// Converts a path from a label file, which may use backslashes.
Path written_path(std::string_view text);

/// Returns `folder / name`, with `name` in the other Unicode normal form if only that one exists.
Path file_in(const Path& folder, const Path& name);

/// Returns the parent folder of `path`, without following links.
Path folder_of(const Path& path);

/// Returns whether `path` is `folder` or lies below it, lexically. Both are absolute and normal.
bool is_inside(const Path& path, const Path& folder);

/// These return sorted paths without hidden ones, or none if the folder cannot be listed.
std::vector<Path> folders_in(const Path& folder);
std::vector<Path> files_in(const Path& folder, std::initializer_list<std::string_view> extensions);

/// Returns the subfolders that have one of these lower-case names, in the order of the names.
std::vector<Path> folders_named(const Path& folder, std::span<const char* const> names);

/// Returns the path up to and including its last slash, which is empty if it has none.
inline std::string_view folder_part(std::string_view path) {
  return path.substr(0, path.rfind('/') + 1);
}

}  // namespace dlcache
