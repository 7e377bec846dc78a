#include "sources/layouts/masks/mask_pairs.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "sources/file_pattern.hpp"
#include "sources/layouts/masks/mask_choice.hpp"

namespace dlcache {
namespace {

/// More folders than this, each with images and masks, are the parts of one dataset.
constexpr std::size_t kMaxDatasets = 8;

/// Returns how many of the images have the rule's form.
std::size_t pair_folders(const MaskRule& rule, const Folder& images, const Folder& masks,
                         const Heartbeat& heartbeat, std::vector<MaskPair>& pairs) {
  std::unordered_map<std::string, std::vector<const std::string*>> by_core;
  for (const std::string& name : masks.images) {
    if (auto core = rule.mask_core(name)) {
      by_core[std::move(*core)].push_back(&name);
    }
  }
  if (by_core.empty()) {
    return 0;
  }
  const std::string image_prefix = images.path / "";
  const std::string mask_prefix = masks.path / "";
  std::size_t count = 0;
  for (const std::string& name : images.images) {
    heartbeat();
    const auto core = rule.image_core(name);
    count += core ? 1U : 0U;
    const auto found = core ? by_core.find(*core) : by_core.end();
    if (found == by_core.end()) {
      continue;
    }
    // "a.jpg.png" is the mask of "a.jpg" rather than of "a.png".
    const auto repeats = [&](const std::string* mask) { return mask->starts_with(name + "."); };
    const bool repeated = found->second.size() > 1 && std::ranges::any_of(found->second, repeats);
    for (const std::string* mask : found->second) {
      if (!repeated || repeats(mask)) {
        pairs.push_back({image_prefix + name, mask_prefix + *mask});
      }
    }
  }
  return count;
}

/// The files of a tree by their shared parts.
std::map<std::string, std::vector<std::string>> by_shared(const Folder& tree, const Path& option) {
  const FilePattern pattern(option);
  const std::size_t root = (tree.path / "").native().size();
  std::map<std::string, std::vector<std::string>> files;
  tree.for_each([&](const Folder& folder) {
    for (const std::string& name : folder.images) {
      const std::string file = folder.path / name;
      if (const auto shared = pattern.match(file.substr(root))) {
        files[*shared].push_back(file);
      }
    }
  });
  return files;
}

/// The pairs that `--images` and `--masks` give beyond doubt.
Pairing apply_patterns(MaskPlaces& places) {
  const Request& request = places.request();
  Pairing pairing;
  if (!request.options.images || !places.masks_given()) {
    return pairing;
  }
  const auto masks = by_shared(places.masks(), places.given().value_or(request.path));
  for (const auto& [shared, images] : by_shared(places.images(), *request.options.images)) {
    request.heartbeat();
    const auto found = masks.find(shared);
    if (found != masks.end() && found->second.size() == 1 && images.size() == 1 &&
        places.may_pair(folder_in(images[0]), folder_in(found->second[0]))) {
      pairing.pairs.push_back({images[0], found->second[0]});
    }
  }
  return pairing;
}

/// Whether a rule gives another partner to a file that the patterns have paired.
bool has_rivals(const Pairing& marked, const std::vector<Pairing>& pairings) {
  std::unordered_map<std::string_view, std::string_view> partners;
  for (const auto& [image, mask] : marked.pairs) {
    partners.emplace(image, mask);
    partners.emplace(mask, image);
  }
  const auto differs = [&](const std::string& file, const std::string& partner) {
    const auto found = partners.find(file);
    return found != partners.end() && found->second != partner;
  };
  return std::ranges::any_of(pairings, [&](const Pairing& pairing) {
    return std::ranges::any_of(pairing.pairs, [&](const MaskPair& pair) {
      return differs(pair.image, pair.mask) || differs(pair.mask, pair.image);
    });
  });
}

[[noreturn]] void fail_to_pair(const std::vector<MaskRule>& rules, const MaskPlaces& places) {
  const SourceOptions& options = places.request().options;
  Path images = options.images.value_or(places.images().path);
  Path masks = places.given().value_or(places.masks().path);
  if (const auto rule = std::ranges::find_if(rules, &MaskRule::is_conventional);
      rule != rules.end() && images == masks && rule->depth == parts_of(images.native()).size()) {
    images /= rule->image.folders[0];
    masks /= rule->mask.folders[0];
  }
  fail(
      "no image under {} has a {} with the same name and relative path under {}. If the names "
      "differ, pass patterns to --images and --{}, in which {{}} marks the part that the two paths "
      "have in common",
      quote(images.native()), places.role().one, quote(masks.native()), places.role().option);
}

/// Throws Refusal if the pairs lie in a few folders that could each be a dataset.
void check_one_dataset(const std::vector<Pairing>& pairings, MaskPlaces& places) {
  const Path& source = places.request().path;
  const std::size_t top = parts_of(source.native()).size();
  std::set<std::string> datasets;
  std::size_t pairs = 0;
  for (const Pairing& pairing : pairings) {
    const std::vector<MaskPair>& own = pairing.pairs;
    pairs += own.size();
    if (!pairing.rule) {
      continue;
    }
    const MaskRule& rule = *pairing.rule;
    for (std::size_t i = 0; i < own.size() && datasets.size() <= kMaxDatasets; ++i) {
      const PathParts parts = parts_of(folder_in(own[i].image));
      std::size_t end = top;
      while (end < rule.depth && !places.split_of(path_of(std::span(parts).first(end + 1)))) {
        ++end;
      }
      // Masks beside their images are often in a folder for each class or patient.
      const bool has_own_layout = end < rule.depth || !rule.is_beside();
      datasets.insert(path_of(std::span(parts).first(has_own_layout ? end : top)));
    }
  }
  if (datasets.size() < 2 || datasets.size() > kMaxDatasets || pairs <= datasets.size()) {
    return;
  }
  std::vector<Remedy> remedies;
  std::vector<std::string> names;
  for (const Path dataset : datasets) {
    names.push_back(dataset.lexically_relative(source));
    if (dataset != source) {
      remedies.push_back({"To read only " + quote(names.back()), {{"source", dataset}}});
    }
  }
  remedies.push_back({"To read them as one dataset", {{"format", "masks"}}});
  fail_with(remedies, "{} contains several sets of images and masks: {}", quote(source.native()),
            quote_all(names, kMaxDatasets));
}

}  // namespace

Pairing apply_rule(const MaskRule& rule, MaskPlaces& places) {
  Pairing pairing = {rule, {}};
  std::size_t images = 0;
  std::size_t in_mask_folders = 0;
  places.images().for_each([&](const Folder& folder) {
    const auto parts =
        folder.images.empty() ? std::nullopt : rule.mask_folder(parts_of(folder.path.native()));
    const Folder* masks = parts ? places.find_masks(path_of(*parts)) : nullptr;
    if (masks != nullptr && (rule.is_beside() || places.may_pair(folder.path, masks->path))) {
      const std::size_t before = pairing.pairs.size();
      images += pair_folders(rule, folder, *masks, places.request().heartbeat, pairing.pairs);
      in_mask_folders += pairing.pairs.size() > before ? masks->images.size() : 0;
    }
  });
  const std::size_t count = pairing.pairs.size();
  // "cat_1" and "dog_1" pair by chance, unless most of the files do.
  const bool by_chance = rule.replaces_a_word() && 3 * count < in_mask_folders;
  const bool fills_its_folders = count > 1 && count == in_mask_folders;
  const bool sure = places.masks_given() || rule.is_conventional() || fills_its_folders;
  if (by_chance || (!sure && 10 * count < images)) {
    pairing.pairs.clear();
  }
  return pairing;
}

std::vector<Pairing> pair_files(MaskPlaces& places, std::vector<std::string>& side_files) {
  if (!places.role().is_mask() && !places.masks_given()) {
    fail(
        "--{} matches every file, so none is left to be an image. Pass the location of the images "
        "with --images",
        places.role().option);
  }
  Pairing marked = apply_patterns(places);
  const std::int64_t most = std::min(places.images().total_images, places.masks().total_images);
  const auto rules =
      std::ssize(marked.pairs) < most ? find_mask_rules(places) : std::vector<MaskRule>();
  std::vector<Pairing> pairings;
  std::size_t largest = 0;
  for (const MaskRule& rule : rules) {
    largest = std::max(largest, pairings.emplace_back(apply_rule(rule, places)).pairs.size());
  }
  // What the user has marked stands, unless rules pair more files.
  std::size_t by_rules = 0;
  if (largest > marked.pairs.size() || !has_rivals(marked, pairings)) {
    side_files = choose_pairings(pairings, places);
    for (const Pairing& pairing : pairings) {
      by_rules += pairing.pairs.size();
    }
  }
  if (by_rules == 0 && marked.pairs.empty()) {
    fail_to_pair(rules, places);
  }
  if (marked.pairs.size() >= by_rules) {
    pairings.clear();
    pairings.push_back(std::move(marked));
  }
  const SourceOptions& options = places.request().options;
  if (!options.format && !options.mask_colors && !options.mask_threshold) {
    check_named_as_masks(pairings, places);
  }
  if (!options.format && !options.images) {
    check_one_dataset(pairings, places);
  }
  return pairings;
}

}  // namespace dlcache
