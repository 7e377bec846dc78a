#include "sources/layouts/masks/mask_places.hpp"

#include <fmt/ranges.h>

#include "sources/file_pattern.hpp"
#include "sources/folder_names.hpp"
#include "sources/paths.hpp"
#include "sources/spelling.hpp"
#include "sources/splits.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

constexpr std::array kSetWords = {"set", "data", "dataset"};

/// Empty unless the folder is in the pattern's. Otherwise, what starts its files' keys.
std::optional<std::string> key_prefix(const FilePattern& pattern, const Folder& folder) {
  if (!is_inside(folder.path, pattern.folder())) {
    return std::nullopt;
  }
  return folder.path == pattern.folder()
             ? ""
             : folder.path.lexically_relative(pattern.folder()).native() + "/";
}

/// A copy of the tree with only the images that match, or only those that do not.
Folder filter(const Folder& folder, const FilePattern& pattern, bool matching,
              const Heartbeat& heartbeat) {
  Folder copy = {folder.path, folder.name, {}, {}, {}, 0, folder.problem};
  const auto prefix = key_prefix(pattern, folder);
  for (const std::string& name : folder.images) {
    heartbeat();
    if ((prefix && pattern.match(*prefix + name)) == matching) {
      copy.images.push_back(name);
    }
  }
  copy.total_images = std::ssize(copy.images);
  for (const Folder& inner : folder.folders) {
    copy.total_images +=
        copy.folders.emplace_back(filter(inner, pattern, matching, heartbeat)).total_images;
  }
  return copy;
}

}  // namespace

PathParts parts_of(std::string_view path) {
  PathParts parts;
  for (std::size_t start = path.find_first_not_of('/'); start != std::string_view::npos;) {
    const std::size_t end = path.find('/', start);
    parts.emplace_back(path.substr(start, end - start));
    start = path.find_first_not_of('/', end);
  }
  return parts;
}

std::string path_of(std::span<const std::string> parts) {
  return fmt::format("/{}", fmt::join(parts, "/"));
}

std::optional<std::string> mentioned_split(const std::string& name) {
  if (auto split = split_in_name(name)) {
    return split;
  }
  if (auto split = any_split(name)) {
    return split;
  }
  const std::string lower = lower_case(name);
  for (const std::string split : {"train", "valid", "val", "test"}) {
    const std::string rest = lower.starts_with(split) ? lower.substr(split.size()) : "";
    if (mentions_labels(rest) || names_an_image_folder(rest) || is_among(kSetWords, rest)) {
      return usual_split(split);
    }
  }
  if (const std::vector<std::string> words = words_of(name); words.size() > 1) {
    if (words.back() == "tr") {
      return "train";
    }
    if (words.back() == "ts" || words.back() == "te") {
      return "test";
    }
  }
  return std::nullopt;
}

MaskPlaces::MaskPlaces(const Request& request, const PairedRole& role)
    : request_(&request), role_(role), images_(&request.contents()), masks_(images_) {
  const SourceOptions& options = request.options;
  const auto keep = [&](const Folder& tree, const FilePattern& pattern, bool matching) {
    return &filtered_.emplace_back(filter(tree, pattern, matching, request.heartbeat));
  };
  const auto tree_of = [&](const FilePattern& pattern) {
    const Folder& tree = request.inventory->folder(pattern.folder());
    return pattern.is_plain_folder() ? &tree : keep(tree, pattern, true);
  };
  std::optional<FilePattern> images;
  if (options.images) {
    images_ = tree_of(images.emplace(*options.images));
  }
  for (const PairedRole& other : kPairedRoles) {
    if (const std::optional<Path>& files = options.*other.member;
        files && other.member != role.member) {
      images_ = keep(*images_, FilePattern(*files), false);
    }
  }
  const bool source_is_masks =
      images && options.format && !is_inside(images->folder(), request.path);
  if (!given() && !source_is_masks) {
    return;
  }
  const FilePattern masks(given().value_or(request.path));
  masks_ = tree_of(masks);
  // A file that fits both is a mask, unless no image would be left.
  if (const Folder* others = keep(*images_, masks, false); others->total_images > 0) {
    images_ = others;
    masks_given_ = true;
  } else if (const Folder* rest = images ? keep(*masks_, *images, false) : nullptr;
             rest != nullptr && rest->total_images > 0) {
    masks_ = rest;
    masks_given_ = true;
  }
}

const Folder* MaskPlaces::find_masks(const Path& path) const {
  const Folder* folder = masks_->find(path);
  if (folder != nullptr || !is_inside(path, masks_->path)) {
    return folder;
  }
  const std::string below = path.lexically_relative(masks_->path);
  folder = masks_->find(masks_->path / composed(below));
  return folder != nullptr ? folder : masks_->find(masks_->path / decomposed(below));
}

bool MaskPlaces::holds_splits(const Folder& folder) {
  const auto [entry, is_new] = holds_splits_.try_emplace(&folder);
  if (is_new) {
    const std::vector<const Folder*> inner = folder.folders_with_images();
    const auto alike = std::ranges::count_if(inner, [](const Folder* one) {
      return mentioned_split(one->name) || mentions_labels(one->name) ||
             names_an_image_folder(one->name);
    });
    entry->second = alike > 1 && 2 * alike >= std::ssize(inner);
  }
  return entry->second;
}

std::optional<std::string> MaskPlaces::split_of(const Path& path) {
  Path root = request_->path;
  for (const Folder* tree : {images_, masks_}) {
    root = is_inside(path, root) ? root : tree->path;
  }
  const Folder* parent = &request_->inventory->folder(root);
  std::optional<std::string> split;
  for (const std::string& name : parts_of(path.lexically_relative(root).native())) {
    if (auto usual = usual_split(name)) {
      return usual;
    }
    if (auto mentioned = mentioned_split(name);
        mentioned && parent != nullptr && holds_splits(*parent)) {
      split = std::move(mentioned);
    }
    parent = parent != nullptr ? parent->find(parent->path / name) : nullptr;
  }
  return split;
}

bool MaskPlaces::may_pair(const Path& images, const Path& masks) {
  const auto one = split_of(images);
  const auto other = split_of(masks);
  return !one || !other || one == other ||
         (request_->options.images && masks_given_ && one == split_of(images_->path) &&
          other == split_of(masks_->path));
}

}  // namespace dlcache
