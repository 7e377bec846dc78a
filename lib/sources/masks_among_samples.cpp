// Finds masks and other targets among images that would all become samples.
#include <set>

#include "sources/appearance.hpp"
#include "sources/folder_names.hpp"
#include "sources/layouts/masks/named_pairs.hpp"
#include "sources/layouts/masks/paired_role.hpp"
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
/// Of two files or folders that pair, these words mark a model's input or its target.
constexpr std::array kRoleWords = {"input", "inputs", "output", "outputs", "target", "targets",
                                   "rgb",   "depth",  "depths", "lr",      "hr",     "low",
                                   "high",  "noisy",  "clean",  "blur",    "sharp",  "hazy"};
/// How many folders are judged by their pixels.
constexpr std::size_t kMaxJudgedMasks = 6;
/// With more folders than this, the same names in each are those of views, fonts or the like.
constexpr std::size_t kMaxPairedFolders = 4;
constexpr std::string_view kDigits = "0123456789";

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
  std::set<std::int64_t> numbers;
  for (const std::string& name : names) {
    const std::string_view stem = stem_in(name);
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
      !std::ranges::equal(one.images, other.images, {}, stem_in, stem_in)) {
    return std::nullopt;
  }
  std::vector<std::array<Path, 2>> pairs;
  for (std::size_t i = 0; i < one.images.size(); i += (one.images.size() / kPairs) + 1) {
    pairs.push_back({one.path / one.images[i], other.path / other.images[i]});
  }
  const bool one_labels = holds_labels(one);
  const bool other_labels = holds_labels(other);
  if (one_labels == other_labels &&
      !(has_word(one.name, kRoleWords) && has_word(other.name, kRoleWords)) &&
      only_count(one.images) && !belong_together(pairs)) {
    return std::nullopt;
  }
  Leftover found{fmt::format("each image in {} has a counterpart in {}", shown(one.path, root),
                             shown(other.path, root)),
                 {}};
  if (one_labels != other_labels) {
    found.suggestion = one_labels ? as_masks(other.path, one.path) : as_masks(one.path, other.path);
  } else if (is_enlarged(pairs[0][0], pairs[0][1])) {
    found.suggestion = kTargetRole.remedy(other.path);
  } else if (is_enlarged(pairs[0][1], pairs[0][0])) {
    found.suggestion = kTargetRole.remedy(one.path);
  }
  return found;
}

std::optional<Leftover> find_paired_folders(const Folder& root) {
  std::optional<Leftover> found;
  std::size_t judged = 0;
  root.for_each([&](const Folder& parent) {
    const auto folders = parent.folders_with_images();
    if (folders.size() < 2 || folders.size() > kMaxPairedFolders || ++judged > kMaxJudgedMasks) {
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

/// The name without its last word and extension: "7" for "7_depth.png" and for "7.png".
std::string_view core_of(std::string_view name) {
  const std::string_view stem = stem_in(name);
  const std::size_t gap = stem.find_last_of("_-");
  return gap != std::string_view::npos && stem.find_first_of(kDigits, gap) == std::string_view::npos
             ? stem.substr(0, gap)
             : stem;
}

/// The folder's images that have this core, by the rest of their names, such as "_depth".
std::map<std::string_view, Path> endings_of(const Folder& folder, std::string_view core) {
  constexpr std::size_t kMaxRead = 8;
  std::map<std::string_view, Path> endings;
  for (const char gap : {'.', '_', '-'}) {
    const std::span rest(std::ranges::lower_bound(folder.images, std::string(core) + gap),
                         folder.images.end());
    for (const std::string& name : rest.first(std::min(rest.size(), kMaxRead))) {
      if (core_of(name) == core) {
        endings.emplace(stem_in(name).substr(core.size()), folder.path / name);
      }
    }
  }
  return endings;
}

/// Suggests `--depth` or `--targets` if one of two endings of names says that its files are such.
std::optional<Remedy> suggest_by_ending(std::string_view one, std::string_view other,
                                        const Folder& root) {
  for (const auto& [input, output] : {std::pair(one, other), std::pair(other, one)}) {
    const Path pattern = root.path / fmt::format("{{}}{}", output);
    if (mentions_depth(output)) {
      return kDepthRole.remedy(pattern);
    }
    if (mentions_restored(output) || (mentions_targets(output) && mentions_inputs(input))) {
      return kTargetRole.remedy(pattern);
    }
  }
  return std::nullopt;
}

/// Such as "7.png" and "7_depth.png", all through the folder. Photographs that end in "_left" and
/// "_right", or in "_flip", are samples of their own.
std::optional<Leftover> compare_endings(const Folder& folder, const Folder& root) {
  constexpr std::size_t kSpots = 6;
  std::set<std::string_view> cores;
  for (std::size_t spot = 0; spot < kSpots; ++spot) {
    cores.insert(core_of(folder.images[spot * folder.images.size() / kSpots]));
  }
  std::map<std::string_view, std::vector<Path>> files;
  for (const std::string_view core : cores) {
    for (auto& [ending, file] : endings_of(folder, core)) {
      files[ending].push_back(std::move(file));
    }
  }
  std::erase_if(files, [&](const auto& kind) { return kind.second.size() < cores.size(); });
  if (cores.size() < 2 || files.size() < 2) {
    return std::nullopt;
  }
  const auto& [first, images] = *files.begin();
  for (const auto& [ending, others] :
       std::ranges::subrange(std::next(files.begin()), files.end())) {
    const bool is_flat = first.empty() && appearance_of(others) == Appearance::mask;
    const std::optional<Remedy> by_name = suggest_by_ending(first, ending, root);
    if (is_flat || by_name || has_word(ending, kRoleWords) || mentions_labels(ending)) {
      Leftover found{fmt::format("the images come in pairs, such as {} and {}",
                                 shown(images[0], root), shown(others[0], root)),
                     by_name};
      if (is_flat && !by_name) {
        found.suggestion = as_masks(root.path, root.path / fmt::format("{{}}{}", ending));
      }
      return found;
    }
  }
  return std::nullopt;
}

/// Returns the stem's ending if that gives a scale, as "x4" and "_X2" do, and otherwise nothing.
std::string_view scale_ending(std::string_view stem) {
  const std::size_t x = stem.find_last_of("xX");
  if (x == 0 || x == std::string_view::npos || x + 2 != stem.size() ||
      stem.find_last_of("2348") != x + 1) {
    return {};
  }
  return stem.substr(stem.find_last_of("_-") == x - 1 ? x - 1 : x);
}

/// Finds names such as "7x4.png" beside "7.png", where one image is the other enlarged.
std::optional<Leftover> compare_scales(const Folder& folder, const Folder& root) {
  const auto marked = std::ranges::find_if(
      folder.images, [](const std::string& name) { return !scale_ending(stem_in(name)).empty(); });
  if (marked == folder.images.end()) {
    return std::nullopt;
  }
  const std::string_view stem = stem_in(*marked);
  const std::string_view ending = scale_ending(stem);
  const auto plain =
      std::ranges::find(folder.images, stem.substr(0, stem.size() - ending.size()), stem_in);
  if (plain == folder.images.end()) {
    return std::nullopt;
  }
  const std::array files = {folder.path / *plain, folder.path / *marked};
  const bool marks_inputs = is_enlarged(files[1], files[0]);
  if (!marks_inputs && !is_enlarged(files[0], files[1])) {
    return std::nullopt;
  }
  const Path pattern = root.path / fmt::format("{{}}{}", ending);
  Remedy remedy = kTargetRole.remedy(marks_inputs ? root.path / "{}" : pattern);
  if (marks_inputs) {
    remedy.options["images"] = pattern;
  }
  return Leftover{fmt::format("the images come in pairs, such as {} and {}", shown(files[0], root),
                              shown(files[1], root)),
                  remedy};
}

std::optional<Leftover> find_paired_files(const Folder& root) {
  std::optional<Leftover> found;
  std::size_t judged = 0;
  root.for_each([&](const Folder& folder) {
    if (!found && !folder.images.empty() && ++judged <= kMaxJudgedMasks) {
      found = compare_endings(folder, root);
      found = found ? found : compare_scales(folder, root);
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
          mentions_labels(folder.name) && ++judged <= kMaxJudgedMasks &&
          appearance_of(sample_of(folder, 2)) == Appearance::mask) {
        masks.push_back(image_at(folder, 0));
      }
    });
  }
  if (masks.empty()) {
    return std::nullopt;
  }
  Leftover found{fmt::format("{} has only a few distinct values, like a mask, whereas {} does not",
                             shown(masks[0], root), shown(photos[0], root)),
                 {}};
  if (folder_of(masks[0]) != folder_of(photos[0])) {
    found.suggestion = as_masks(folder_of(photos[0]), folder_of(masks[0]));
  }
  return found;
}

}  // namespace

std::optional<Leftover> find_masks_among_samples(const Folder& base) {
  auto found = find_named_pairs(base);
  found = found ? found : find_flat_images(base);
  found = found ? found : find_paired_folders(base);
  found = found ? found : find_paired_files(base);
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

}  // namespace dlcache
