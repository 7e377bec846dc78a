#include <set>

#include "decode/appearance.hpp"
#include "sources/folder_names.hpp"
#include "sources/leftovers.hpp"
#include "sources/paths.hpp"
#include "sources/splits.hpp"
#include "sources/text.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

/// No class is called this, whereas "mask" is a likely one.
constexpr std::array kLabelFolders = {"annotations",       "labels", "masks",       "labeled-data",
                                      "segmentationclass", "gtfine", "ground_truth"};
/// Of two folders with the same names, these words mark a model's input or its target.
constexpr std::array kRoleWords = {"input", "inputs", "output", "outputs", "target", "targets",
                                   "rgb",   "depth",  "depths", "lr",      "hr",     "low",
                                   "high",  "noisy",  "clean",  "blur",    "sharp",  "hazy"};
/// How many folders are judged by their pixels.
constexpr std::size_t kMaxJudged = 6;
/// With more folders than this, the same names in each are those of views, fonts or the like.
constexpr std::size_t kMaxPairedFolders = 4;

std::string_view stem_of(std::string_view name) {
  name.remove_prefix(name.rfind('/') + 1);
  return name.substr(0, name.rfind('.'));
}

std::string shown(const Path& path, const Folder& root) {
  return quote(path.lexically_relative(root.path).native());
}

/// The image of this number among all in and below the folder.
Path image_at(const Folder& folder, std::int64_t number) {
  if (number < std::ssize(folder.images)) {
    return folder.path / folder.images[static_cast<std::size_t>(number)];
  }
  number -= std::ssize(folder.images);
  auto inner = folder.folders.begin();
  for (; number >= inner->total_images; ++inner) {
    number -= inner->total_images;
  }
  return image_at(*inner, number);
}

/// Evenly spread, and in twos, since masks beside their images alternate with them.
std::vector<Path> sample_of(const Folder& folder, std::int64_t pairs) {
  std::set<std::int64_t> numbers;
  for (std::int64_t pair = 0; pair < pairs && folder.total_images > 0; ++pair) {
    const std::int64_t first = ((2 * pair) + 1) * folder.total_images / (2 * pairs);
    numbers.insert({first, (first + 1) % folder.total_images});
  }
  std::vector<Path> files;
  files.reserve(numbers.size());
  for (const std::int64_t number : numbers) {
    files.push_back(image_at(folder, number));
  }
  return files;
}

Remedy as_masks(const Path& images, const Path& masks) {
  return {"To read them as masks", {{"format", "masks"}, {"images", images}, {"masks", masks}}};
}

/// Whether the names only count, as "1.jpg" to "100.jpg" do. Any two classes may share those.
bool only_count(std::span<const std::string> names) {
  constexpr std::size_t kTooFewToTell = 8;
  constexpr std::string_view kDigits = "0123456789";
  std::set<std::int64_t> numbers;
  for (const std::string& name : names) {
    const std::string_view stem = stem_of(name);
    const std::size_t end = stem.find_last_of(kDigits) + 1;
    const std::size_t start = end == 0 ? 0 : stem.find_last_not_of(kDigits, end - 1) + 1;
    numbers.insert(parse_number<std::int64_t>(stem.substr(start, end - start)).value_or(-1));
  }
  return names.size() < kTooFewToTell || (numbers.size() == names.size() &&
                                          *numbers.rbegin() - *numbers.begin() < std::ssize(names));
}

/// Photographs in a folder such as "mask" or "Ford GT" are a class.
bool holds_labels(const Folder& folder) {
  const bool surely =
      names_a_label_folder(folder.name) && !lower_case(folder.name).starts_with("mask");
  return surely ||
         (mentions_labels(folder.name) && appearance_of(sample_of(folder, 2)) != Appearance::photo);
}

std::optional<Leftover> compare_folders(const Folder& one, const Folder& other,
                                        const Folder& root) {
  constexpr std::size_t kPairs = 5;
  if (one.images.empty() ||
      (split_in_name(one.name) && split_in_name(other.name) &&
       split_in_name(one.name) != split_in_name(other.name)) ||
      !std::ranges::equal(one.images, other.images, {}, stem_of, stem_of)) {
    return std::nullopt;
  }
  std::vector<std::array<Path, 2>> pairs;
  for (std::size_t i = 0; i < one.images.size(); i += (one.images.size() / kPairs) + 1) {
    pairs.push_back({one.path / one.images[i], other.path / other.images[i]});
  }
  const auto has_role = [](const Folder& folder) {
    const std::vector<std::string> words = words_of(folder.name);
    return std::ranges::find_first_of(words, kRoleWords) != words.end();
  };
  const bool one_labels = holds_labels(one);
  const bool other_labels = holds_labels(other);
  if (one_labels == other_labels && !(has_role(one) && has_role(other)) && only_count(one.images) &&
      !belong_together(pairs)) {
    return std::nullopt;
  }
  Leftover found{fmt::format("the images in {} and {} pair one to one", shown(one.path, root),
                             shown(other.path, root)),
                 {}};
  if (one_labels != other_labels) {
    found.suggestion = one_labels ? as_masks(other.path, one.path) : as_masks(one.path, other.path);
  }
  return found;
}

std::optional<Leftover> find_paired_folders(const Folder& root) {
  std::optional<Leftover> found;
  std::size_t judged = 0;
  root.for_each([&](const Folder& parent) {
    const auto folders = parent.folders_with_images();
    if (folders.size() < 2 || folders.size() > kMaxPairedFolders || ++judged > kMaxJudged) {
      return;
    }
    for (std::size_t i = 0; i < folders.size(); ++i) {
      for (std::size_t j = 0; j < i && !found; ++j) {
        found = compare_folders(*folders[j], *folders[i], root);
      }
    }
  });
  return found;
}

std::optional<Leftover> find_flat_images(const Folder& root) {
  constexpr std::int64_t kPairs = 6;
  std::vector<Path> masks;
  std::vector<Path> photos;
  const auto look = [&](const Path& file) {
    if (const Appearance appearance = appearance_of(file); appearance != Appearance::unknown) {
      (appearance == Appearance::mask ? masks : photos).push_back(file);
    }
  };
  std::ranges::for_each(sample_of(root, kPairs), look);
  // A set of nothing but drawings has no masks, and one drawing among photographs is no sign.
  if (photos.empty() || masks.empty() || 4 * masks.size() < photos.size()) {
    masks.clear();
    std::size_t judged = 0;
    root.for_each([&](const Folder& folder) {
      if (&folder != &root && folder.total_images > 0 && !photos.empty() &&
          mentions_labels(folder.name) && ++judged <= kMaxJudged &&
          appearance_of(sample_of(folder, 2)) == Appearance::mask) {
        masks.push_back(image_at(folder, 0));
      }
    });
  }
  if (masks.empty()) {
    return std::nullopt;
  }
  Leftover found{fmt::format("{} has a mask's few flat values, unlike {}", shown(masks[0], root),
                             shown(photos[0], root)),
                 {}};
  if (folder_of(masks[0]) != folder_of(photos[0])) {
    found.suggestion = as_masks(folder_of(photos[0]), folder_of(masks[0]));
  }
  return found;
}

/// One of the masks, if they are a good part of the files. Masks may alternate with their images.
std::optional<Path> mask_among(std::span<const Path> files) {
  constexpr std::size_t kSpots = 6;
  std::set<std::size_t> numbers;
  for (std::size_t spot = 0; spot < kSpots; ++spot) {
    const std::size_t first = spot * files.size() / kSpots;
    numbers.insert({first, (first + 1) % files.size()});
  }
  std::vector<Path> masks;
  for (const std::size_t number : numbers) {
    if (appearance_of(files[number]) == Appearance::mask) {
      masks.push_back(files[number]);
    }
  }
  return masks.size() > 1 && 4 * masks.size() >= numbers.size() ? std::optional(masks[0])
                                                                : std::nullopt;
}

/// The images that the listing neither uses nor explains.
std::vector<Path> unused_images(const Request& request, const Listing& listing) {
  const std::hash<std::string_view> hash;
  std::vector<std::size_t> used;
  for (const SourceItem& item : listing.items) {
    used.push_back(hash(item.file));
    if (!item.mask_file.empty()) {
      used.push_back(hash(item.mask_file));
    }
  }
  std::ranges::sort(used);
  std::vector<Path> all;
  request.contents().for_each([&](const Folder& folder) {
    const std::string prefix = folder.path / "";
    for (const std::string& name : folder.images) {
      request.tick();
      if (const std::string file = prefix + name;
          !std::ranges::binary_search(used, hash(file)) && !listing.explains(file)) {
        all.emplace_back(file);
      }
    }
  });
  return all;
}

}  // namespace

std::optional<Leftover> find_masks_among_samples(const Folder& base) {
  auto found = find_flat_images(base);
  found = found ? found : find_paired_folders(base);
  base.for_each([&](const Folder& parent) {
    for (const Folder& folder : parent.folders) {
      // "masks" may be a class among several others.
      if (!found && folder.total_images > 0 && is_among(kLabelFolders, lower_case(folder.name)) &&
          (parent.folders.size() < 3 || lower_case(folder.name) != "masks" ||
           holds_labels(folder))) {
        found = {"it has the folder " + shown(folder.path, base), {}};
      }
    }
  });
  return found;
}

std::optional<Leftover> find_leftover_images(const Request& request, Listing& listing) {
  const Folder& root = request.contents();
  const std::vector<Path> all = unused_images(request, listing);
  if (all.empty()) {
    return std::nullopt;
  }
  if (const auto mask = listing.summary().kinds.mask ? mask_among(all) : std::nullopt) {
    return Leftover{shown(*mask, root) + " looks like a mask", {}};
  }
  std::map<std::string_view, const SourceItem*> samples;
  for (const SourceItem& item : listing.items) {
    samples.emplace(stem_of(item.file), &item);
  }
  // The sample whose name starts this file's, as "a" starts "a_mask".
  const auto owner = [&](const Path& file) -> const SourceItem* {
    for (std::string_view stem = stem_of(file.native()); !stem.empty();) {
      if (const auto found = samples.find(stem); found != samples.end()) {
        return found->second;
      }
      const std::size_t cut = stem.find_last_of("_-. ");
      stem = stem.substr(0, cut == std::string_view::npos ? 0 : cut);
    }
    return nullptr;
  };
  std::map<Path, std::vector<Path>> groups;
  for (const Path& file : all) {
    groups[file.parent_path()].push_back(file);
  }
  std::size_t judged = 0;
  std::size_t twins = 0;
  std::string example;
  for (const auto& [folder, files] : groups) {
    const auto paired = static_cast<std::size_t>(std::ranges::count_if(files, owner));
    const Path below = folder.lexically_relative(root.path);
    if ((2 * paired >= files.size() || mentions_labels(below.native())) && ++judged <= kMaxJudged &&
        appearance_of(files) == Appearance::mask) {
      return Leftover{shown(files[0], root) + " looks like a mask", {}};
    }
    // Another split's images may have the same names.
    if (const SourceItem* first = owner(files[0]);
        first != nullptr && paired == files.size() &&
        split_in_name(below).value_or("train") ==
            split_in_name(folder_of(first->key)).value_or("train")) {
      twins += paired;
      example = fmt::format("{} goes with {}", shown(files[0], root), shown(first->file, root));
    }
  }
  if (2 * twins > listing.items.size()) {
    return Leftover{example, {}};
  }
  listing.notice_paths("left out", all, "image(s) that the labels do not name");
  return std::nullopt;
}

}  // namespace dlcache
