#include "sources/layouts/image_search.hpp"

#include <array>

#include "base/errors.hpp"
#include "sources/image_walk.hpp"
#include "sources/paths.hpp"
#include "sources/splits.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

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
