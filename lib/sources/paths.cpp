#include "sources/paths.hpp"

#include "sources/spelling.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace fs = std::filesystem;
namespace {

template <typename Wanted>
std::vector<Path> entries_in(const Path& folder, const Wanted& wanted) {
  std::vector<Path> found;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    std::error_code broken;
    if (!entry->path().filename().native().starts_with('.') &&
        wanted(entry->path(), entry->is_directory(broken))) {
      found.push_back(entry->path());
    }
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace

bool is_folder(const Path& path) {
  std::error_code error;
  return fs::is_directory(path, error);
}

bool is_file(const Path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

bool may_exist(const Path& path) {
  std::error_code error;
  return fs::symlink_status(path, error).type() != fs::file_type::not_found;
}

std::string extension_of(const Path& path) { return lower_case(path.extension()); }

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
