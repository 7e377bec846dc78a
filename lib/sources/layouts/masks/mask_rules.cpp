#include "sources/layouts/masks/mask_rules.hpp"

#include <fmt/ranges.h>

#include <set>

#include "sources/appearance.hpp"
#include "sources/folder_names.hpp"
#include "sources/layouts/masks/mask_files.hpp"
#include "sources/layouts/masks/mask_probes.hpp"
#include "sources/paths.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

/// How many kinds of file are judged by their pixels, and how many rules are kept.
constexpr std::size_t kMaxJudged = 32;
constexpr std::size_t kMaxRules = 64;

/// In conventional folders, each mask may have any of these.
constexpr std::array kSuffixes = {"",    "_mask",  "-mask", "_seg", "_segmentation",
                                  "_gt", "_label", "_L"};

std::optional<std::string> core_in(const NameForm& own, const NameForm& other, bool beside,
                                   std::string_view name) {
  return beside && other.length() > own.length() && other.core_of(name) ? std::nullopt
                                                                        : own.core_of(name);
}

/// Whether this start of a folder's name is a sample's: it has a number, or repeats the folder
/// above.
bool is_sample_name(std::string_view name, std::span<const std::string> above) {
  return name.find_first_of("0123456789") != std::string_view::npos ||
         (!above.empty() && name == above.back());
}

/// The whole words with which both names start.
std::string_view shared_words(std::string_view one, std::string_view other) {
  const auto ends_word = [](std::string_view name, std::size_t at) {
    return at == name.size() || name.find_first_of("_-. ", at) == at;
  };
  auto size = static_cast<std::size_t>(std::ranges::mismatch(one, other).in1 - one.begin());
  while (size > 0 && (!ends_word(one, size) || !ends_word(other, size))) {
    --size;
  }
  return one.substr(0, size);
}

MaskRule rule_for(const NamePair& pair) {
  PathParts image = parts_of(pair.folders[0]->path.native());
  PathParts mask = parts_of(pair.folders[1]->path.native());
  const std::size_t length = image.size();
  const auto depth = std::ranges::mismatch(image, mask).in1 - image.begin();
  const PathParts above(image.begin(), image.begin() + depth);
  for (PathParts* parts : {&image, &mask}) {
    parts->erase(parts->begin(), parts->begin() + depth);
  }
  while (!image.empty() && !mask.empty() && image.back() == mask.back()) {
    image.pop_back();
    mask.pop_back();
  }
  const std::string sample(image.empty() || mask.empty() ? "" : shared_words(image[0], mask[0]));
  const bool names_samples = is_sample_name(sample, above);
  if (names_samples) {
    image[0].erase(0, sample.size());
    mask[0].erase(0, sample.size());
  }
  return {static_cast<std::size_t>(depth),
          {image, pair.forms[0]},
          {mask, pair.forms[1]},
          image.empty() ? length : 0,
          names_samples};
}

class MaskDetector {
 public:
  /// Whether the second files of these pairs, which follow one rule, are masks of the first.
  bool are_masks(const MaskRule& rule, std::span<const NamePair> pairs) {
    // "mask" beside "no_mask" or "unmasked" is a class.
    const bool says_mask = mentions_labels(rule.mask.text()) &&
                           !mentions_labels(rule.image.text()) &&
                           lower_case(rule.image.text()).find("mask") == std::string::npos;
    const auto [images, masks] = sample(pairs);
    const Appearance mask = look(masks);
    if (mask == Appearance::photo || (mask == Appearance::unknown && !says_mask)) {
      return false;
    }
    // Among drawings, "mask" beside "hat" is a class too.
    const bool may_be_a_class = rule.mask.name == rule.image.name &&
                                rule.mask.folders.size() == 1 &&
                                lower_case(rule.mask.folders[0]) == "mask";
    if ((!says_mask || may_be_a_class) && look(images) == Appearance::mask) {
      return false;
    }
    // Names alone, such as "image.png" and "sketch.png", pair nothing in a single folder.
    return says_mask || ((!rule.mask.name.fixed || masks.size() > 1) &&
                         std::ranges::equal(std::span(images).first(std::min(images.size(), kFew)),
                                            std::span(masks).first(std::min(masks.size(), kFew)),
                                            have_one_size));
  }

  [[nodiscard]] bool is_spent() const { return known_.size() >= kMaxJudged; }

 private:
  static constexpr std::size_t kFew = 3;

  /// Pairs from all over the first pair's folders or, if those have few, from the others too.
  static std::array<std::vector<Path>, 2> sample(std::span<const NamePair> pairs) {
    constexpr std::size_t kSpots = 12;
    constexpr std::size_t kNamesAtSpot = 8;
    const auto& [folders, names, forms] = pairs[0];
    const std::size_t lead = forms[0].length() > forms[1].length() ? 0 : 1;
    const std::vector<std::string>& own = folders.at(lead)->images;
    std::set<std::array<Path, 2>> found;
    for (std::size_t spot = 0; spot < kSpots; ++spot) {
      const std::size_t start = spot * own.size() / kSpots;
      for (std::size_t i = start; i < std::min(start + kNamesAtSpot, own.size()); ++i) {
        const auto core = forms.at(lead).core_of(own[i]);
        if (const std::string* other =
                core ? forms.at(1 - lead).find(folders.at(1 - lead)->images, *core) : nullptr) {
          found.insert({folders[0]->path / (lead == 0 ? own[i] : *other),
                        folders[1]->path / (lead == 0 ? *other : own[i])});
          break;
        }
      }
    }
    for (const NamePair& pair : pairs.first(found.size() < kFew ? pairs.size() : 0)) {
      found.insert(
          {pair.folders[0]->path / *pair.names[0], pair.folders[1]->path / *pair.names[1]});
    }
    std::array<std::vector<Path>, 2> files;
    for (const auto& [image, mask] : found) {
      files[0].push_back(image);
      files[1].push_back(mask);
    }
    return files;
  }

  Appearance look(const std::vector<Path>& files) {
    const auto [entry, is_new] = known_.try_emplace(files);
    return is_new ? entry->second = appearance_of(files) : entry->second;
  }

  std::map<std::vector<Path>, Appearance> known_;
};

void add_conventional(const Folder& parent, std::set<MaskRule>& rules) {
  constexpr std::size_t kMaxInner = 64;
  const std::vector<const Folder*> inner = parent.folders_with_images();
  if (inner.size() > kMaxInner) {
    return;
  }
  const std::size_t depth = parts_of(parent.path.native()).size();
  for (const Folder& images : parent.folders) {
    for (const Folder* masks : names_an_image_folder(images.name) ? inner : decltype(inner)()) {
      MaskRule rule = {depth, {{images.name}, {}}, {{masks->name}, {}}, 0};
      for (const char* suffix : kSuffixes) {
        rule.mask.name.suffix = suffix;
        if (rule.is_conventional()) {
          rules.insert(rule);
        }
      }
    }
  }
}

}  // namespace

std::string PathForm::text() const {
  return fmt::format("{} {} {}", fmt::join(folders, " "), name.prefix, name.suffix);
}

bool MaskRule::is_conventional() const {
  return image.folders.size() == 1 && mask.folders.size() == 1 &&
         names_an_image_folder(image.folders[0]) &&
         is_among(kMaskFolders, lower_case(mask.folders[0]));
}

bool MaskRule::replaces_a_word() const {
  return !mask.name.extends(image.name) && !image.name.extends(mask.name) &&
         !mentions_labels(mask.name.prefix + " " + mask.name.suffix);
}

std::optional<PathParts> MaskRule::mask_folder(const PathParts& folder) const {
  const std::size_t end = depth + image.folders.size();
  if (folder.size() < end || (image.folders.empty() && folder.size() != length)) {
    return std::nullopt;
  }
  std::string sample;
  if (names_samples) {
    const std::string& name = folder[depth];
    sample = name.substr(0, name.size() - std::min(name.size(), image.folders[0].size()));
    if (!is_sample_name(sample, std::span(folder).first(depth))) {
      return std::nullopt;
    }
  }
  const auto in_full = [&](PathParts folders) {
    if (names_samples) {
      folders[0].insert(0, sample);
    }
    return folders;
  };
  if (!std::ranges::equal(std::span(folder).subspan(depth, end - depth), in_full(image.folders))) {
    return std::nullopt;
  }
  PathParts parts(folder.begin(), folder.begin() + static_cast<std::ptrdiff_t>(depth));
  std::ranges::move(in_full(mask.folders), std::back_inserter(parts));
  parts.insert(parts.end(), folder.begin() + static_cast<std::ptrdiff_t>(end), folder.end());
  return parts;
}

std::optional<std::string> MaskRule::image_core(std::string_view name) const {
  return core_in(image.name, mask.name, is_beside(), name);
}

std::optional<std::string> MaskRule::mask_core(std::string_view name) const {
  return core_in(mask.name, image.name, is_beside(), name);
}

std::vector<MaskRule> find_mask_rules(MaskPlaces& places) {
  const Probes probes = probe_names(places);
  std::map<MaskRule, std::vector<NamePair>> examples;
  for (const NamePair& pair : probes.pairs) {
    examples[rule_for(pair)].push_back(pair);
  }
  std::vector<const decltype(examples)::value_type*> likeliest;
  likeliest.reserve(examples.size());
  for (const auto& entry : examples) {
    likeliest.push_back(&entry);
  }
  std::ranges::stable_sort(likeliest, std::greater(), [](const auto* entry) {
    return std::pair(mentions_labels(entry->first.mask.text()), entry->second.size());
  });
  std::set<MaskRule> rules;
  MaskDetector detector;
  for (const auto* entry : likeliest) {
    MaskRule rule = entry->first;
    places.request().heartbeat();
    if (rules.size() < kMaxRules &&
        (places.masks_given() || rule.is_conventional() ||
         (!detector.is_spent() && detector.are_masks(rule, entry->second)))) {
      rule.image.name.extension.clear();  // The images may have any but the masks'.
      rules.insert(std::move(rule));
    }
  }
  for (const Folder* folder : probes.folders) {
    add_conventional(*folder, rules);
  }
  return {rules.begin(), rules.end()};
}

}  // namespace dlcache
