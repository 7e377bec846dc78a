#include "sources/layouts/masks/mask_choice.hpp"

#include <set>
#include <unordered_map>

#include "sources/appearance.hpp"
#include "sources/folder_names.hpp"
#include "sources/paths.hpp"
#include "sources/splits.hpp"

namespace dlcache {
namespace {

constexpr std::size_t kMaxMaskRemedies = 6;

/// Other forms of a mask of classes, as in "SegmentationObject" and "gtFine_labelTrainIds".
constexpr std::array kVariants = {"object", "instance",  "instances", "color",
                                  "colour", "colormaps", "rgb",       "npy",
                                  "parts",  "edges",     "panoptic"};

using Side = std::string MaskPair::*;
constexpr Side kImage = &MaskPair::image;
constexpr Side kMask = &MaskPair::mask;

bool is_variant(const PathForm& form) {
  return has_word(form.text(), kVariants) || form.name.suffix.ends_with("TrainIds");
}

bool holds_classes(const PathForm& form) {
  return !is_variant(form) && has_word(form.text(), std::array{"class", "ids"});
}

/// The numbers of each two pairings where a file on side `one` of the first is on side `other` of
/// the second. A pair that both have does not count.
class Overlaps {
 public:
  Overlaps(const std::vector<Pairing>& pairings, Side one, Side other) {
    std::unordered_multimap<std::string_view, std::pair<std::size_t, const MaskPair*>> owners;
    for (std::size_t i = 0; i < pairings.size(); ++i) {
      for (const MaskPair& pair : pairings[i].pairs) {
        owners.emplace(pair.*other, std::pair(i, &pair));
      }
    }
    for (std::size_t i = 0; i < pairings.size(); ++i) {
      for (const MaskPair& pair : pairings[i].pairs) {
        for (auto [owner, end] = owners.equal_range(pair.*one); owner != end; ++owner) {
          const auto& [j, theirs] = owner->second;
          if (j != i && (theirs->image != pair.image || theirs->mask != pair.mask)) {
            found.emplace(i, j);
          }
        }
      }
    }
  }

  std::set<std::pair<std::size_t, std::size_t>> found;
};

/// Removes and returns each pairing that shares a file with another for which `loses` holds.
std::vector<Pairing> drop(std::vector<Pairing>& pairings, Side one, Side other,
                          const std::function<bool(const Pairing&, const Pairing&)>& loses) {
  std::set<std::size_t> losers;
  for (const auto& [i, j] : Overlaps(pairings, one, other).found) {
    if (!losers.contains(j) && loses(pairings[i], pairings[j])) {
      losers.insert(i);
    }
  }
  std::vector<Pairing> kept;
  std::vector<Pairing> dropped;
  for (std::size_t i = 0; i < pairings.size(); ++i) {
    (losers.contains(i) ? dropped : kept).push_back(std::move(pairings[i]));
  }
  pairings = std::move(kept);
  return dropped;
}

/// Every pairing that has a rival has a rule.
const MaskRule& rule_of(const Pairing& pairing) {
  return pairing.rule.value();  // NOLINT(bugprone-unchecked-optional-access)
}

std::size_t marks_in(const Pairing& pairing) {
  return rule_of(pairing).image.name.length() + rule_of(pairing).mask.name.length();
}

Appearance appearance_in(const Pairing& pairing, Side side) {
  constexpr std::size_t kLooks = 8;
  std::vector<Path> files;
  for (std::size_t i = 0; i < pairing.pairs.size(); i += (pairing.pairs.size() / kLooks) + 1) {
    files.emplace_back(pairing.pairs[i].*side);
  }
  return appearance_of(files);
}

// Each of the next functions gives a reason for which `own` loses to its rival `other`.

bool has_rendered_images(const Pairing& own, const Pairing& other) {
  return mentions_renderings(rule_of(own).image.text()) &&
         !mentions_renderings(rule_of(other).image.text());
}

bool has_rendered_masks(const Pairing& own, const Pairing& other) {
  return mentions_renderings(rule_of(own).mask.text()) &&
         !mentions_renderings(rule_of(other).mask.text());
}

bool has_variant_masks(const Pairing& own, const Pairing& other) {
  return is_variant(rule_of(own).mask) && holds_classes(rule_of(other).mask);
}

bool has_flat_images(const Pairing& own, const Pairing& other) {
  return !rule_of(own).is_conventional() && appearance_in(own, kImage) == Appearance::mask &&
         appearance_in(other, kImage) != Appearance::mask;
}

bool has_photos_as_masks(const Pairing& own, const Pairing& other) {
  return !rule_of(own).is_conventional() && appearance_in(own, kMask) == Appearance::photo &&
         appearance_in(other, kMask) == Appearance::mask;
}

/// The rival pairs twice as many files there, or as many with more of their names in common.
bool fits_worse(const Pairing& own, const Pairing& other) {
  if (rule_of(own).image.folders != rule_of(other).image.folders && !rule_of(other).is_beside()) {
    return false;
  }
  const bool simpler =
      marks_in(other) < marks_in(own) && rule_of(own).mask.name != rule_of(other).mask.name;
  return other.pairs.size() >= (simpler ? 1U : 2U) * own.pairs.size();
}

/// "copy_9_6936014.png" alone fits the mask "9.png" by chance, where that pairs as the others do.
bool fits_once(const Pairing& own, const Pairing& other) {
  return own.pairs.size() == 1 && other.pairs.size() > 2 && marks_in(other) < marks_in(own);
}

/// "truth/crack/1.png" is the mask of "test/crack/1.png" rather than of "train/good/1.png", and
/// "clip1_gt/1.png" is that of "clip1/1.png" rather than of "clip2/1.png".
bool reaches_further(const Pairing& own, const Pairing& other) {
  const MaskRule& far = rule_of(own);
  const MaskRule& near = rule_of(other);
  return (near.names_samples && !far.names_samples) ||
         (far.image.folders.size() > near.image.folders.size() &&
          far.mask.folders.size() > near.mask.folders.size());
}

/// Two names that pair by replacing a word do so by chance where others in their folders pair
/// whole.
void drop_chance_pairs(std::vector<Pairing>& pairings) {
  std::set<std::pair<PathParts, PathParts>> whole;
  for (const Pairing& pairing : pairings) {
    if (const MaskRule& rule = rule_of(pairing); !rule.replaces_a_word()) {
      whole.emplace(rule.image.folders, rule.mask.folders);
    }
  }
  std::erase_if(pairings, [&](const Pairing& pairing) {
    const MaskRule& rule = rule_of(pairing);
    return rule.replaces_a_word() && !rule.mask.name.fixed && !rule.is_beside() &&
           whole.contains({rule.image.folders, rule.mask.folders});
  });
}

/// The text of all, with a `*` for the part in which they differ.
std::string merged(const std::set<std::string>& texts) {
  const std::string& first = *texts.begin();
  if (texts.size() == 1) {
    return first;
  }
  std::size_t head = first.size();
  std::size_t shortest = first.size();
  for (const std::string& text : texts) {
    const auto same = std::ranges::mismatch(first, text).in1 - first.begin();
    head = std::min(head, static_cast<std::size_t>(same));
    shortest = std::min(shortest, text.size());
  }
  std::size_t tail = shortest - head;
  for (const std::string& text : texts) {
    while (!text.ends_with(std::string_view(first).substr(first.size() - tail))) {
      --tail;
    }
  }
  // A pattern does not cut a character, nor a word in which the texts differ.
  const auto in_word = [&](std::size_t at) { return (first[at] & 0x80) != 0 || first[at] >= 'a'; };
  while (head > 0 && in_word(head - 1)) {
    --head;
  }
  while (tail > 0 && (first[first.size() - tail] & 0xC0) == 0x80) {
    --tail;
  }
  return first.substr(0, head) + "*" + first.substr(first.size() - tail);
}

/// A folder or a pattern for one side of these pairings.
Path pattern_for(const std::vector<const Pairing*>& group, Side side) {
  std::set<std::string_view> folders;
  std::set<std::string> prefixes;
  std::set<std::string> suffixes;
  bool fixed = false;
  for (const Pairing* pairing : group) {
    const MaskRule& rule = rule_of(*pairing);
    const NameForm& name = side == kMask ? rule.mask.name : rule.image.name;
    prefixes.insert(name.prefix);
    suffixes.insert(name.suffix + name.extension);
    fixed = name.fixed;
    for (const MaskPair& pair : pairing->pairs) {
      folders.insert(folder_in(pair.*side));
    }
  }
  PathParts parts = merged_folders(folders);
  if (fixed) {
    return Path(path_of(parts)) / (merged(suffixes) + (folders.size() > 1 ? "" : ".*"));
  }
  const std::string name = merged(prefixes) + "{}" + merged(suffixes);
  while (parts.back() == "*") {
    parts.pop_back();  // The shared part spans folders.
  }
  const Path folder = path_of(parts);
  return name == "{}" && folder.native().find('*') == std::string::npos ? folder : folder / name;
}

/// The same for all splits of one set of files.
std::string kind_of(const PathForm& form) {
  std::string kind;
  for (const std::string& name : form.folders) {
    const bool glued = mentioned_split(name) && !split_in_name(name);
    kind += (glued ? name.substr(name.size() - 3) : with_split_marked(name, "*")) + "/";
  }
  return kind + with_split_marked(form.name.prefix + "{}" + form.name.suffix, "*") +
         form.name.extension;
}

[[noreturn]] void refuse(const std::vector<Pairing>& pairings, const MaskPlaces& places,
                         const Overlaps& several_masks, const Overlaps& several_images) {
  const auto kinds = [&](std::size_t i) {
    const MaskRule& rule = rule_of(pairings[i]);
    return std::pair(kind_of(rule.mask), several_images.found.empty() ? "" : kind_of(rule.image));
  };
  bool by_split = false;
  std::set<std::size_t> rivals;
  for (const Overlaps* overlaps : {&several_masks, &several_images}) {
    for (const auto& [i, j] : overlaps->found) {
      by_split = by_split || kinds(i) == kinds(j);
      rivals.insert(i);
    }
  }
  std::map<std::pair<std::string, std::string>, std::vector<const Pairing*>> groups;
  for (std::size_t i = 0; i < pairings.size(); ++i) {
    groups[by_split ? std::pair(std::to_string(i), std::string()) : kinds(i)].push_back(
        &pairings[i]);
  }
  const Request& request = places.request();
  const PairedRole& role = places.role();
  const auto shown = [&](const Path& path) {
    return is_inside(path, request.path) ? path.lexically_relative(request.path) : path;
  };
  // The likeliest come first: masks of classes, and then the most pairs.
  std::multimap<std::pair<bool, std::size_t>, Remedy, std::greater<>> ranked;
  for (const auto& [kind, group] : groups) {
    const Path masks = pattern_for(group, kMask);
    Remedy remedy = {fmt::format("To read the {} {}", role.many, quote(shown(masks).native())),
                     {{role.option, masks}}};
    // A pattern without a suffix also fits rivals in its folder, unless the images' names decide.
    const MaskRule& rule = rule_of(*group[0]);
    const bool has_company = std::ranges::any_of(rivals, [&](std::size_t i) {
      const PathForm& other = rule_of(pairings[i]).mask;
      return other != rule.mask && other.folders == rule.mask.folders &&
             other.name.extends(rule.mask.name) && rule.mask.name.length() == 0;
    });
    if (!several_images.found.empty() || has_company) {
      const Path images = remedy.options["images"] = pattern_for(group, kImage);
      remedy.purpose += " with the images " + quote(shown(images).native());
    }
    std::size_t size = 0;
    for (const Pairing* pairing : group) {
      size += pairing->pairs.size();
    }
    ranked.emplace(std::pair(!is_variant(rule.mask), size), std::move(remedy));
  }
  std::vector<Remedy> remedies;
  for (auto& [rank, remedy] : ranked) {
    if (remedies.size() < kMaxMaskRemedies) {
      remedies.insert(remedies.begin(), std::move(remedy));
    }
  }
  const bool of_masks = !several_masks.found.empty();
  const Side side = of_masks ? kMask : kImage;
  const auto [i, j] = *(of_masks ? several_masks : several_images).found.begin();
  fail_with(remedies, "it is unclear which set of {} to read, such as the set of {} or that of {}",
            of_masks ? role.many : "images", quote(shown(pairings[i].pairs[0].*side).native()),
            quote(shown(pairings[j].pairs[0].*side).native()));
}

}  // namespace

PathParts merged_folders(const std::set<std::string_view>& folders) {
  std::vector<std::set<std::string>> levels(parts_of(*folders.begin()).size());
  for (const std::string_view folder : folders) {
    const PathParts parts = parts_of(folder);
    levels.resize(std::min(levels.size(), parts.size()));
    for (std::size_t i = 0; i < levels.size(); ++i) {
      levels[i].insert(parts[i]);
    }
  }
  PathParts parts;
  std::ranges::transform(levels, std::back_inserter(parts), merged);
  return parts;
}

void check_named_as_masks(const std::vector<Pairing>& pairings, const MaskPlaces& places) {
  for (const PairedRole& role : {kDepthRole, kTargetRole}) {
    const auto mentions = role.member == kDepthRole.member ? mentions_depth : mentions_restored;
    std::vector<const Pairing*> named;
    for (const Pairing& pairing : pairings) {
      if (pairing.rule && mentions(pairing.rule->mask.text()) &&
          !mentions(pairing.rule->image.text())) {
        named.push_back(&pairing);
      }
    }
    if (!named.empty()) {
      const Path example = named[0]->pairs[0].mask;
      fail_with({{"To read them as masks", {{"format", "masks"}}},
                 role.remedy(pattern_for(named, kMask))},
                "files such as {} look like masks, but their names suggest that they are {}",
                quote(example.lexically_relative(places.request().path).native()), role.many);
    }
  }
}

std::vector<std::string> choose_pairings(std::vector<Pairing>& pairings, const MaskPlaces& places) {
  std::erase_if(pairings, [](const Pairing& pairing) { return pairing.pairs.empty(); });
  std::vector<std::string> side_files;
  if (pairings.size() < 2) {
    return side_files;
  }
  const auto set_aside = [&](std::vector<Pairing> dropped, Side side) {
    for (Pairing& pairing : dropped) {
      for (MaskPair& pair : pairing.pairs) {
        side_files.push_back(std::move(pair.*side));
      }
    }
  };
  drop_chance_pairs(pairings);
  // Of two pairings that share masks, one is about the wrong images, and the reverse.
  set_aside(drop(pairings, kMask, kMask, has_rendered_images), kImage);
  set_aside(drop(pairings, kImage, kImage, has_rendered_masks), kMask);
  // A mask is not the image of another mask.
  drop(pairings, kImage, kMask, [](const Pairing&, const Pairing&) { return true; });
  set_aside(drop(pairings, kMask, kMask, has_flat_images), kImage);
  drop(pairings, kMask, kMask, fits_worse);
  drop(pairings, kMask, kMask, fits_once);
  drop(pairings, kMask, kMask, reaches_further);
  if (places.role().is_mask()) {
    set_aside(drop(pairings, kImage, kImage, has_variant_masks), kMask);
    drop(pairings, kImage, kImage, has_photos_as_masks);
  }
  const Overlaps several_masks(pairings, kImage, kImage);
  const Overlaps several_images(pairings, kMask, kMask);
  if (!several_masks.found.empty() || !several_images.found.empty()) {
    refuse(pairings, places, several_masks, several_images);
  }
  return side_files;
}

}  // namespace dlcache
