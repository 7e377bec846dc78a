#include "sources/paths.hpp"

#include <cerrno>

#include "base/errors.hpp"
#include "sources/archives/mounts.hpp"
#include "sources/skipping.hpp"
#include "sources/spelling.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace fs = std::filesystem;
namespace {

template <typename Wanted>
std::vector<Path> entries_in(const Path& folder, const Wanted& wanted) {
  std::vector<Path> found;
  const Location place = locate(folder);
  if (place.folder != nullptr) {
    for (const auto& [name, file] : place.folder->files) {
      if (wanted(folder / name, file.is_folder)) {
        found.push_back(folder / name);
      }
    }
  }
  std::error_code error;
  for (fs::directory_iterator entry(place.path, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    std::error_code broken;
    const bool is_a_folder = entry->is_directory(broken);
    check_storage(broken, entry->path());
    if (!entry->path().filename().native().starts_with('.') && wanted(entry->path(), is_a_folder)) {
      found.push_back(folder / entry->path().filename());
    }
  }
  check_storage(error, folder);
  std::ranges::sort(found);
  return found;
}

fs::file_type type_of(const Path& path) {
  const Location place = locate(path);
  if (place.folder != nullptr) {
    return fs::file_type::directory;
  }
  if (place.file != nullptr) {
    return place.file->archive != nullptr ? fs::file_type::regular : fs::file_type::unknown;
  }
  std::error_code error;
  const fs::file_type type = fs::status(place.path, error).type();
  check_storage(error, path);
  return type;
}

}  // namespace

bool is_folder(const Path& path) { return type_of(path) == fs::file_type::directory; }

bool is_file(const Path& path) { return type_of(path) == fs::file_type::regular; }

bool may_exist(const Path& path) {
  const Location place = locate(path);
  if (place.folder != nullptr || place.file != nullptr) {
    return true;
  }
  std::error_code error;
  const fs::file_type type = fs::symlink_status(place.path, error).type();
  check_storage(error, path);
  return type != fs::file_type::not_found;
}

std::shared_ptr<const ByteReader> open_source_file(const Path& path) {
  Location place = locate(path);
  if (place.file != nullptr && place.file->archive != nullptr) {
    return place.file->archive->open(place.file->member, path);
  }
  if (place.file != nullptr || place.folder != nullptr) {
    fail("{} is not a regular file, or a link to one within its archive", quote(path.native()));
  }
  if (place.path.empty()) {
    errno = ENOENT;
    fail_errno("open", path);
  }
  return open_file(std::move(place.path));
}

std::optional<std::uint64_t> size_of_file(const Path& path) {
  const Location place = locate(path);
  if (place.file != nullptr) {
    return place.file->member.size;
  }
  std::error_code error;
  const std::uint64_t size = fs::file_size(place.path, error);
  check_storage(error, path);
  return error ? std::nullopt : std::optional(size);
}

std::string extension_of(const Path& path) { return lower_case(path.extension()); }

std::string_view stem_in(std::string_view file) {
  file.remove_prefix(file.rfind('/') + 1);
  return file.substr(0, file.rfind('.'));
}

bool has_extension(std::string_view name, std::string_view extension) {
  return name.size() > extension.size() &&
         lower_case(std::string(name.substr(name.size() - extension.size()))) == extension;
}

Path written_path(std::string_view text) {
  std::string path(text);
  std::ranges::replace(path, '\\', '/');
  return path;
}

Path file_in(const Path& folder, const Path& name) {
  for (const auto respell : {composed, decomposed}) {
    const std::string other = respell(name.native());
    if (other != name.native() && !may_exist(folder / name) && may_exist(folder / other)) {
      return folder / other;
    }
  }
  return folder / name;
}

Path folder_of(const Path& path) {
  return (path.has_filename() ? path : path.parent_path()).parent_path();
}

bool is_inside(const Path& path, const Path& folder) {
  const std::string& name = path.native();
  const std::string& start = folder.native();
  return name.starts_with(start) &&
         (name.size() == start.size() || start.ends_with('/') || name[start.size()] == '/');
}

std::vector<Path> folders_in(const Path& folder) {
  return entries_in(folder, [](const Path& /*path*/, bool is_a_folder) { return is_a_folder; });
}

std::vector<Path> files_in(const Path& folder, std::initializer_list<std::string_view> extensions) {
  return entries_in(folder, [&](const Path& path, bool is_a_folder) {
    return !is_a_folder && is_among(extensions, extension_of(path));
  });
}

std::vector<Path> folders_named(const Path& folder, std::span<const char* const> names) {
  const std::vector<Path> all = folders_in(folder);
  std::vector<Path> found;
  for (const char* name : names) {
    std::ranges::copy_if(all, std::back_inserter(found),
                         [&](const Path& path) { return lower_case(path.filename()) == name; });
  }
  return found;
}

}  // namespace dlcache
