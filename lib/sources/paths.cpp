#include "sources/paths.hpp"

#include <array>
#include <utility>

#include "base/errors.hpp"
#include "sources/image_walk.hpp"
#include "sources/spelling.hpp"
#include "sources/text.hpp"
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

/// The places at and below `base` for the images of a label file, the likeliest first.
void add_image_folders(const Path& base, const Path& labels, std::vector<Path>& places) {
  constexpr std::array kNames = {"images", "jpegimages", "imgs", "img", "data"};
  std::vector<Path> parents = folders_named(base, kNames);
  parents.push_back(base);
  const std::string stem = labels.stem();
  const auto split = split_of_file(labels);
  std::vector<Path> of_split;
  for (const Path& parent : parents) {
    for (const Path& folder : folders_in(parent)) {
      const std::string name = folder.filename();
      if (stem == name || stem.ends_with("_" + name)) {
        places.push_back(folder);
      } else if (split && split_in_name(name) == split) {
        of_split.push_back(folder);
      }
      if (split && split_in_name(name) == split) {
        std::ranges::copy(folders_named(folder, kNames), std::back_inserter(of_split));
      }
    }
  }
  places.insert(places.end(), of_split.begin(), of_split.end());
  places.push_back(base);
  places.insert(places.end(), parents.begin(), parents.end() - 1);
  if (!split) {
    std::ranges::copy(folders_named(base, std::array{"train"}), std::back_inserter(places));
  }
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

std::optional<std::string> usual_split(const std::string& folder) {
  const std::string name = lower_case(folder);
  if (name == "train" || name == "training") {
    return "train";
  }
  if (name == "val" || name == "valid" || name == "validation") {
    return "val";
  }
  if (name == "test" || name == "testing") {
    return "test";
  }
  return std::nullopt;
}

std::vector<Path> split_folders(const Path& folder) {
  std::vector<Path> found = folders_in(folder);
  std::erase_if(found, [](const Path& path) { return !usual_split(path.filename()); });
  return found;
}

std::optional<std::string> split_in_name(const std::string& name) {
  std::optional<std::string> split;
  std::string word;
  for (const char c : lower_case(name) + ".") {
    if (c >= 'a' && c <= 'z') {
      word += c;
    } else if (auto named = usual_split(std::exchange(word, {}))) {
      if (split && split != named) {
        return std::nullopt;
      }
      split = std::move(named);
    }
  }
  return split;
}

std::optional<std::string> split_of_file(const Path& file) {
  const auto split = split_in_name(file.stem());
  return split ? split : usual_split(folder_of(file).filename());
}

std::optional<std::string> split_in_path(const Path& key) {
  for (const Path& folder : key.parent_path()) {
    if (auto split = usual_split(folder)) {
      return split;
    }
  }
  return std::nullopt;
}

Path image_named(const Path& folder, const Path& name) {
  Path file = file_in(folder, name);
  if (!has_image_extension(name) && !is_file(file)) {
    for (const char* extension : {".jpg", ".png", ".jpeg", ".JPG", ".JPEG", ".webp", ".bmp"}) {
      if (Path longer = file_in(folder, name.native() + extension); is_file(longer)) {
        return longer;
      }
    }
  }
  return file;
}

Path find_image_folder(const Path& labels, const std::optional<Path>& given,
                       std::span<const std::string> names) {
  std::vector<Path> places;
  if (given) {
    places.push_back(*given);
    add_image_folders(*given, labels, places);
  } else {
    add_image_folders(folder_of(labels), labels, places);
    add_image_folders(folder_of(folder_of(labels)), labels, places);
  }
  const std::size_t step = (names.size() / 32) + 1;
  Path best;
  int most = 0;
  for (const Path& place : places) {
    int found = 0;
    for (std::size_t i = 0; i < names.size(); i += step) {
      found += is_file(image_named(place, written_path(names[i]))) ? 1 : 0;
    }
    if (found > most) {
      most = found;
      best = place;
    }
  }
  if (most == 0) {
    fail(
        "cannot find the images that {} names, such as {}. Looked in {}. Give their folder with "
        "--images{}",
        quote(labels.native()), excerpt(names.empty() ? "" : names[0]),
        quote_all(std::vector<std::string>(places.begin(), places.end()), 6),
        encoding_hint(names.empty() ? "" : names[0]));
  }
  return best;
}

}  // namespace dlcache
