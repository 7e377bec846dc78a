#include "sources/layouts/label_folders.hpp"

#include <unordered_set>
#include <utility>

#include "sources/folder_names.hpp"
#include "sources/layouts/tail_index.hpp"
#include "sources/paths.hpp"
#include "sources/spelling.hpp"
#include "sources/splits.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

constexpr std::size_t kMaxRemedies = 8;

/// The start of `path`, up to and including the first part that `other` does not have.
Path up_to_difference(const Path& path, const Path& other) {
  Path start;
  auto theirs = other.begin();
  for (const Path& part : path) {
    start /= part;
    if (theirs == other.end() || part != *theirs++) {
      break;
    }
  }
  return start;
}

void check_one_dataset(const std::set<Path>& folders, const Path& top) {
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
  std::vector<std::string> homes;
  std::vector<Remedy> remedies;
  for (const auto& [home, own] : splits) {
    if (own.size() > 1 && home != top && remedies.size() < kMaxRemedies) {
      homes.push_back(home.lexically_relative(top));
      remedies.push_back({"To read " + quote(homes.back()), {{"source", home}}});
    }
  }
  if (homes.size() > 1) {
    fail_with(remedies, "{} holds several datasets, each with its own splits: {}",
              quote(top.native()), quote_all(homes));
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

std::string split_of_folder(const Path& folder, const Path& top) {
  std::optional<std::string> exact;
  std::optional<std::string> worded;
  // Of a folder that lies elsewhere, only the last two names count.
  const bool near = top.empty() || is_inside(folder, top);
  for (const Path& part : folder.lexically_relative(near ? top : folder_of(folder_of(folder)))) {
    exact = usual_split(part) ? usual_split(part) : exact;
    worded = split_in_name(part) ? split_in_name(part) : worded;
  }
  return exact.value_or(worded.value_or(""));
}

std::string split_of_sample(const Path& image, const Path& labels, const Request& request) {
  std::string split = split_of_folder(folder_of(image), request.dataset());
  if (split.empty() && !labels.empty()) {
    split = split_of_folder(folder_of(labels), request.dataset());
  }
  return split.empty() ? "train" : split;
}

void finish_labelled_folders(const Request& request, Listing& listing) {
  std::set<Path> folders;
  std::unordered_set<std::string_view> used;
  for (const SourceItem& item : listing.items) {
    folders.insert(folder_of(item.file));
    used.insert(item.file);
  }
  check_one_dataset(folders, request.dataset());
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
    listing.notice_paths("left out", unused, "image(s) that the labels do not name");
  }
  request.inventory->folder(listing.root).for_each([&](const Folder& folder) {
    if (!folder.problem.empty()) {
      listing.add_problem(folder.path, folder.problem);
    }
  });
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
          request.tick();
          images.push_back({prefix + name, composed(name.substr(0, name.rfind('.')))});
        }
        if (!images.empty()) {
          folders[folder.path] = std::move(images);
        }
      });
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
  for (const NamedImage* image : images.first(std::min(images.size(), kMaxRemedies))) {
    const Path file = image->file;
    const Path other = images[image == images[0] ? 1 : 0]->file;
    Path option = up_to_difference(file, other);
    // The other splits have the same folders.
    const std::string above = folder_of(option).lexically_relative(top_);
    const Path start = (top_ / with_split_marked(above, "*")).lexically_normal();
    if (option == file) {
      option = start / ("{}" + file.extension().native());
    } else if (with_split_marked(above, "*") != above) {
      option = start / option.filename() / "{}";
    }
    files.push_back(file);
    const Remedy remedy = {"To read the images " + quote(option.lexically_relative(top_).native()),
                           {{"images", option}}};
    if (std::ranges::count(remedies, remedy) == 0) {
      remedies.push_back(remedy);
    }
  }
  fail_with(remedies, "{} could belong to any of {}", quote(labels.native()), quote_all(files, 4));
}

void fail_for_two_label_files(const Path& one, const Path& other, const Path& image) {
  std::vector<Remedy> remedies;
  for (const auto& [own, theirs] : {std::pair(other, one), std::pair(one, other)}) {
    const Path folder = up_to_difference(folder_of(own), folder_of(theirs));
    // A folder that holds both would be refused again.
    if (!is_inside(theirs, folder)) {
      remedies.push_back({"To read the labels in " + quote(folder.native()), {{"labels", folder}}});
    }
  }
  fail_with(remedies, "{} has two label files, {} and {}", quote(image.native()),
            quote(one.native()), quote(other.native()));
}

}  // namespace dlcache
