// A folder of images, and one of masks with the same names.
#include <set>

#include "sources/image_walk.hpp"
#include "sources/layouts/layouts.hpp"
#include "sources/layouts/mask_files.hpp"
#include "sources/paths.hpp"
#include "sources/skipping.hpp"
#include "sources/spelling.hpp"
#include "sources/splits.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

constexpr std::array kSuffixes = {"",    "_mask",  "-mask", "_seg", "_segmentation",
                                  "_gt", "_label", "_L"};

bool has_images(const Path& folder) {
  constexpr int kDepth = 3;
  std::error_code error;
  namespace fs = std::filesystem;
  for (fs::recursive_directory_iterator entry(folder,
                                              fs::directory_options::follow_directory_symlink |
                                                  fs::directory_options::skip_permission_denied,
                                              error);
       entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    if (entry.depth() >= kDepth) {
      entry.disable_recursion_pending();
    }
    if (has_image_extension(entry->path())) {
      return true;
    }
  }
  check_storage(error, folder);
  return false;
}

/// Appends the folder of images and that of masks, if `parent` has both.
void find_pair(const Path& parent, std::vector<Path>& found) {
  const std::vector<Path> images = folders_named(parent, kImageFolders);
  if (images.empty()) {
    return;
  }
  const std::vector<Path> masks = folders_named(parent, kMaskFolders);
  if (const auto first = std::ranges::find_if(masks, has_images); first != masks.end()) {
    found.insert(found.end(), {images[0], *first});
  }
}

/// Masks' keys, by those keys `composed` and without the extension.
using MaskIndex = std::map<std::string, std::vector<std::string>>;

std::vector<std::string> masks_of(const std::string& image, const MaskIndex& index) {
  std::vector<std::string> names = {image};
  for (const char* suffix : kSuffixes) {
    names.push_back(Path(image).replace_extension().native() + suffix);
  }
  for (const std::string& name : names) {
    if (const auto found = index.find(composed(name)); found != index.end()) {
      return found->second;
    }
  }
  return {};
}

void add_pair(const Path& images, const Path& masks, const Request& request, Listing& listing) {
  MaskIndex index;
  std::set<std::string> unused;
  listing.for_each_image(masks, request.tick, [&](const std::string& key) {
    index[composed(Path(key).replace_extension().native())].push_back(key);
    unused.insert(key);
  });
  const auto sets = read_image_sets(folder_of(masks) / "ImageSets" / "Segmentation");
  std::vector<Path> unlisted;
  auto lacking = sets;
  bool paired = false;
  listing.for_each_image(images, request.tick, [&](const std::string& key) {
    const std::string stem = composed(Path(key).stem().native());
    const auto set = sets.find(stem);
    if (!sets.empty() && set == sets.end()) {
      unlisted.push_back(images / key);
      return;
    }
    lacking.erase(stem);
    SourceItem& item = listing.add(images / key, "train");
    item.splits =
        sets.empty() ? std::vector{split_in_path(item.key).value_or("train")} : set->second;
    const std::vector<std::string> found = masks_of(key, index);
    if (found.size() != 1) {
      item.problem = found.empty()
                         ? fmt::format("it has no mask, such as {}",
                                       quote((masks / key).replace_extension(".png").native()))
                         : "it has several masks: " + quote_all(found);
      return;
    }
    paired = true;
    unused.erase(found[0]);
    item.mask_file = masks / found[0];
    fit_mask_dtype(item.mask_file, listing.summary());
  });
  std::vector<Path> absent;
  for (const auto& [name, splits] : lacking) {
    if (!encoding_hint(name).empty() || lacking.size() == sets.size()) {
      fail("ImageSets lists {} for {}, but there is no such image under {}{}", excerpt(name),
           quote(splits[0]), quote(images.native()), encoding_hint(name));
    }
    absent.push_back(images / name);
  }
  if (!paired) {
    fail("no image under {} has a mask of the same name, in the same place under {}",
         quote(images.native()), quote(masks.native()));
  }
  std::vector<Path> files;
  std::ranges::transform(unused, std::back_inserter(files),
                         [&](const std::string& key) { return masks / key; });
  listing.notice_paths("passed over", files, "mask(s) without an image");
  listing.notice_paths("left out", unlisted, "image(s) that ImageSets does not list");
  listing.notice_paths("found no image for", absent, "name(s) that ImageSets lists");
}

}  // namespace

std::vector<Path> find_masks(const Request& request) {
  const Path& path = request.path;
  std::vector<Path> found;
  find_pair(path, found);
  if (found.empty()) {
    for (const Path& folder : split_folders(path)) {
      find_pair(folder, found);
    }
  }
  return found;
}

void read_masks(const Request& request, Listing& listing) {
  SourceSummary& summary = listing.summary();
  expect_masks(request.options, summary);
  std::vector<Path> folders = request.found;
  if (request.options.images) {
    if (folders.size() > 1) {
      reject("with --images, SOURCE is the folder of masks, such as {}",
             quote(folders[1].native()));
    }
    listing.root = *request.options.images;
    folders = {listing.root, request.path};
  }
  summary.description =
      fmt::format("images in {} and their masks in {}", quote(folders[0].filename().native()),
                  quote(folders[1].filename().native()));
  for (std::size_t i = 0; i < folders.size(); i += 2) {
    add_pair(folders[i], folders[i + 1], request, listing);
  }
  if (folder_of(folders[0]) != request.path && !request.options.images) {
    std::vector<Path> others = split_folders(request.path);
    std::erase_if(others, [&](const Path& split) {
      return std::ranges::find(folders, split, folder_of) != folders.end();
    });
    listing.notice_paths("passed over", others, "split(s) without images and masks");
  }
}

}  // namespace dlcache
