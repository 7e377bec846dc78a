#include "sources/layouts/label_folders.hpp"

#include <unordered_set>
#include <utility>

#include "sources/appearance.hpp"
#include "sources/folder_names.hpp"
#include "sources/layouts/tail_index.hpp"
#include "sources/paths.hpp"
#include "sources/spelling.hpp"
#include "sources/splits.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

/// Folders that each have several splits of their own are datasets, and not parts of one.
void check_one_dataset(const Request& request, const std::set<Path>& folders) {
  const Path top = request.dataset();
  std::map<Path, std::set<std::string>> splits;
  for (const Path& folder : folders) {
    Path home = top;
    for (const Path& part : folder.lexically_relative(top)) {
      if (usual_split(part) || names_an_image_folder(part.native())) {
        splits[home].insert(split_of_folder(folder, home));
        break;
      }
      home /= part;
    }
  }
  std::set<Path> datasets;
  for (const auto& [home, own] : splits) {
    if (own.size() > 1 && home != top) {
      datasets.insert(home);
    }
  }
  if (datasets.size() > 1) {
    fail_for_datasets(request, datasets);
  }
}

}  // namespace

std::vector<Path> sample_files(const Folder& folder, std::string_view extension,
                               std::size_t count) {
  std::vector<const std::string*> names;
  for (const std::string& name : folder.others) {
    if (has_extension(name, extension)) {
      names.push_back(&name);
    }
  }
  count = std::min(count, names.size());
  std::vector<Path> files;
  files.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    files.push_back(folder.path / *names[i * names.size() / count]);
  }
  return files;
}

std::string image_name_of(const Path& labels) {
  return composed(without_image_extension(labels.stem().native()));
}

void finish_labelled_folders(const Request& request, Listing& listing) {
  std::set<Path> folders;
  std::unordered_set<std::string_view> used;
  for (const SourceItem& item : listing.items) {
    folders.insert(folder_of(item.file));
    used.insert(item.file);
  }
  check_one_dataset(request, folders);
  // Without these options, recognition tells of the images that are left over.
  if (request.options.images || request.options.labels) {
    std::vector<Path> unused;
    for (const auto& [folder, images] : images_by_folder(request, request.dataset())) {
      for (const NamedImage& image : images) {
        if (!used.contains(image.file)) {
          unused.emplace_back(image.file);
        }
      }
    }
    listing.notice_paths("skipped", unused, "image", "that the labels do not mention");
  }
  request.inventory->folder(listing.root).for_each([&](const Folder& folder) {
    if (!folder.problem.empty()) {
      listing.add_problem(folder.path, folder.problem);
    }
  });
}

std::unordered_set<std::string> masks_among(std::span<const std::string_view> files,
                                            const Path& root) {
  constexpr std::size_t kSamples = 16;
  // Masks differ from their images in the extension, or by a word in their names or folders.
  std::map<std::pair<std::string_view, bool>, std::vector<std::string_view>> kinds;
  for (const std::string_view file : files) {
    const std::string_view key = file.substr(std::min(root.native().size(), file.size()));
    kinds[{file.substr(file.rfind('.') + 1), mentions_labels(key)}].push_back(file);
  }
  if (kinds.size() < 2) {
    return {};
  }
  std::map<Appearance, std::vector<std::string_view>> looks;
  for (const auto& [kind, own] : kinds) {
    std::vector<Path> sample;
    for (std::size_t i = 0; i < own.size(); i += (own.size() / kSamples) + 1) {
      sample.emplace_back(own[i]);
    }
    std::ranges::copy(own, std::back_inserter(looks[appearance_of(sample)]));
  }
  std::unordered_set<std::string_view> photos;
  if (looks.contains(Appearance::mask)) {
    std::ranges::transform(looks[Appearance::photo], std::inserter(photos, photos.end()), stem_in);
  }
  std::unordered_set<std::string> masks;
  for (const std::string_view file : looks[Appearance::mask]) {
    const std::string_view stem = stem_in(file);
    if (photos.contains(stem) || photos.contains(stem.substr(0, stem.find_last_of("_-."))) ||
        photos.contains(stem.substr(stem.find_first_of("_-") + 1))) {
      masks.emplace(file);
    }
  }
  return masks;
}

std::map<Path, std::vector<NamedImage>> images_by_folder(const Request& request, const Path& root) {
  std::map<Path, std::vector<NamedImage>> folders;
  const FilePattern pattern(request.options.images.value_or(Path()));
  if (!pattern.is_plain_folder()) {
    for (const auto& [key, shared] : pattern.images(*request.inventory)) {
      const Path file = pattern.folder() / key;
      folders[file.parent_path()].push_back({file, std::string(tail_of(shared, 1))});
    }
    return folders;
  }
  request.inventory->folder(request.options.images.value_or(root))
      .for_each([&](const Folder& folder) {
        const std::string prefix = folder.path / "";
        std::vector<NamedImage> images;
        for (const std::string& name : folder.images) {
          request.heartbeat();
          images.push_back({prefix + name, composed(name.substr(0, name.rfind('.')))});
        }
        if (!images.empty()) {
          folders[folder.path] = std::move(images);
        }
      });
  std::vector<std::string_view> files;
  for (const auto& [folder, images] : folders) {
    std::ranges::transform(images, std::back_inserter(files), &NamedImage::file);
  }
  const auto masks = masks_among(files, request.options.images.value_or(root));
  for (auto& [folder, images] : folders) {
    std::erase_if(images, [&](const NamedImage& image) { return masks.contains(image.file); });
  }
  return folders;
}

ImagesByName::Split& ImagesByName::images_for(const std::string& split) {
  const auto [place, is_new] = splits_.try_emplace(split);
  Split& own = place->second;
  if (!is_new) {
    return own;
  }
  std::string_view folder;
  bool fits = true;
  for (const NamedImage* image : images_) {
    const std::string_view next = std::string_view(image->file).substr(0, image->file.rfind('/'));
    if (!split.empty() && std::exchange(folder, next) != next) {
      const std::string theirs = split_of_folder(folder, top_);
      fits = theirs.empty() || theirs == split;
    }
    if (fits) {
      own.by_name[image->name].push_back(image);
    }
  }
  for (const auto& [name, images] : own.by_name) {
    for (const NamedImage* image : std::span(images).first(images.size() > 1 ? images.size() : 0)) {
      const Path file = image->file;
      const std::string key =
          folder_of(file).lexically_relative(top_) / (name + file.extension().native());
      own.index.add(key);
      own.by_key[key] = image;
    }
  }
  return own;
}

const NamedImage* ImagesByName::find(const Path& labels, const std::string& name,
                                     const Path& filename) {
  Split& split = images_for(split_of_folder(folder_of(labels), top_));
  const auto named = split.by_name.find(name);
  if (named == split.by_name.end() || named->second.size() == 1) {
    return named == split.by_name.end() ? nullptr : named->second[0];
  }
  try {
    const Path key =
        folder_of(labels).lexically_relative(top_) / (name + labels.extension().native());
    return split.by_key.at(split.index.find(key, filename));
  } catch (const Error&) {
    fail_to_choose(labels, named->second);
  }
}

void ImagesByName::fail_to_choose(const Path& labels,
                                  std::span<const NamedImage* const> images) const {
  std::vector<std::string> files;
  std::vector<Remedy> remedies;
  for (const NamedImage* image : images.first(std::min(images.size(), kMaxChoices))) {
    const Path other = images[image == images[0] ? 1 : 0]->file;
    files.push_back(image->file);
    const Remedy remedy = only_images_like(top_, Path(image->file).lexically_relative(top_),
                                           other.lexically_relative(top_));
    if (std::ranges::count(remedies, remedy.options, &Remedy::options) == 0) {
      remedies.push_back(remedy);
    }
  }
  fail_with(remedies, "{} could belong to any of the images {}", quote(labels.native()),
            quote_all(files, 4));
}

}  // namespace dlcache
