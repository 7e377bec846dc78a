#include "sources/layouts/image_index.hpp"

#include <algorithm>
#include <set>

#include "base/refusal.hpp"
#include "sources/folder_names.hpp"
#include "sources/layouts/label_paths.hpp"
#include "sources/paths.hpp"
#include "sources/spelling.hpp"
#include "sources/splits.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

std::string stem_of(const Path& path) { return composed(path.stem().native()); }

/// The folders' names and their split, so that "train_labels" is like "train_images".
std::set<std::string> names_in(const Path& folders) {
  std::set<std::string> names = {folders.begin(), folders.end()};
  if (const std::string split = split_of_folder(folders, {}); !split.empty()) {
    names.insert("/" + split);
  }
  return names;
}

/// Two for each folder's name in common, two for the very same folder, and one for the file's name.
std::size_t likeness(const Path& image, const Path& folders, const std::set<std::string>& names,
                     const Path& filename) {
  std::size_t score = image.filename() == filename ? 1 : 0;
  for (const std::string& name : names_in(image.parent_path())) {
    score += 2 * names.count(name);
  }
  return score + (image.parent_path() == folders ? 2 : 0);
}

}  // namespace

Remedy only_images_like(const Path& root, const Path& key, const Path& other) {
  const Path folder = distinct_folder(key, other);
  Path images = root;
  for (const Path& part : folder) {
    const bool shared = is_inside(root / other, images / part);
    images /= usual_split(part) && (shared || part != folder.filename()) ? "*" : part;
  }
  if (folder.empty() || is_inside(root / other, root / folder)) {
    images /= (key.extension() != other.extension() ? "{}" : "*") + key.extension().native();
  } else if (images != root / folder) {
    images /= "{}";
  }
  return {"To read " + quote(key.native()), {{"images", images.lexically_normal()}}};
}

void ImageIndex::add(const std::string& key) { add(key, stem_of(key)); }

std::span<const std::string> ImageIndex::namesakes(const Path& labels) const {
  const auto named = by_stem_.find(stem_of(labels));
  return named != by_stem_.end() ? named->second.keys : std::span<const std::string>();
}

void ImageIndex::add(const std::string& key, const std::string& name) {
  Namesakes& images = by_stem_[name];
  images.keys.push_back(key);
  images.used.push_back(false);
}

std::size_t ImageIndex::choose(Namesakes& images, const Path& folders, const Path& filename) const {
  if (images.by_folder.empty()) {
    for (std::size_t i = 0; i < images.keys.size(); ++i) {
      for (const std::string& name : names_in(Path(images.keys[i]).parent_path())) {
        images.by_folder[name].push_back(i);
      }
      images.by_folder[""].push_back(i);
    }
  }
  // The rarest folder first. An image in none of the lists so far shares at most the others' names.
  std::vector<const std::vector<std::size_t>*> lists;
  const std::set<std::string> names = names_in(folders);
  for (const std::string& name : names) {
    if (const auto found = images.by_folder.find(name); found != images.by_folder.end()) {
      lists.push_back(&found->second);
    }
  }
  std::ranges::sort(lists, {}, [](const auto* list) { return list->size(); });
  lists.push_back(&images.by_folder[""]);
  std::size_t best = 0;
  std::set<std::size_t> winners;
  for (std::size_t done = 0; done < lists.size();) {
    for (const std::size_t i : *lists[done++]) {
      const std::size_t score = likeness(images.keys[i], folders, names, filename);
      if (score > best) {
        best = score;
        winners.clear();
      }
      if (score == best) {
        winners.insert(i);
      }
    }
    if (best >= 2 * (lists.size() - done)) {
      break;
    }
  }
  if (winners.size() > 1) {
    Path likelier = images.keys[*winners.begin()];
    Path second = images.keys[*winners.rbegin()];
    if (names_an_image_folder(distinct_folder(second, likelier).filename().native())) {
      std::swap(likelier, second);
    }
    std::vector<Remedy> remedies;
    if (!root_.empty()) {
      remedies = {only_images_like(root_, second, likelier),
                  only_images_like(root_, likelier, second)};
    }
    fail_with(remedies,
              "it could belong to any of the images {}. Pass the right folder with --images",
              quote_all(images.keys, 4));
  }
  return *winners.begin();
}

std::string ImageIndex::find(const Path& labels, const std::string& filename) {
  const Path written = written_path(filename);
  for (const Path& name : {labels, labels.stem(), written}) {
    if (const auto named = by_stem_.find(stem_of(name)); named != by_stem_.end()) {
      Namesakes& images = named->second;
      const std::size_t chosen =
          images.keys.size() == 1 ? 0 : choose(images, labels.parent_path(), written.filename());
      images.used[chosen] = true;
      return images.keys[chosen];
    }
  }
  fail(
      "found no image with the same name as this file, and the image that it refers to, {}, was "
      "not found either",
      excerpt(filename));
}

std::vector<Path> ImageIndex::unused(const Path& root) const {
  std::vector<Path> files;
  for (const auto& [stem, images] : by_stem_) {
    for (std::size_t i = 0; i < images.keys.size(); ++i) {
      if (!images.used[i]) {
        files.push_back(root / images.keys[i]);
      }
    }
  }
  return files;
}

}  // namespace dlcache
