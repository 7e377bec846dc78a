#include "sources/layouts/masks/mask_reader.hpp"

#include <set>
#include <unordered_map>
#include <unordered_set>

#include "sources/appearance.hpp"
#include "sources/folder_names.hpp"
#include "sources/layouts/masks/mask_files.hpp"
#include "sources/layouts/masks/mask_pairs.hpp"
#include "sources/layouts/masks/mask_probes.hpp"
#include "sources/paths.hpp"
#include "sources/spelling.hpp"
#include "sources/splits.hpp"
#include "sources/text.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

/// VOC's lists of the images in each split.
struct ImageSets {
  std::map<std::string, std::vector<std::string>> splits;
  std::set<std::string> seen;
  Path images;
};

/// Gives the item the one file that pairs with its image, or a problem if there are several.
void give_file(SourceItem& item, const PairedRole& role,
               const std::vector<std::string_view>& files) {
  if (files.size() > 1) {
    item.problem = fmt::format("it has several {}: {}", role.many, quote_all(files));
  } else if (role.is_mask()) {
    item.mask_file = files[0];
  } else {
    item.paired_files.emplace_back(files[0]);
  }
}

class MaskReader {
 public:
  MaskReader(const Request& request, const PairedRole& role, Listing& listing)
      : places_(request, role), listing_(&listing) {}

  void read() {
    const Request& request = places_.request();
    pairings_ = pair_files(places_, side_files_);
    taken_.insert(side_files_.begin(), side_files_.end());
    listing_->root = places_.images().path;
    describe();
    for (const Pairing& pairing : pairings_) {
      for (const auto& [image, mask] : pairing.pairs) {
        if (std::vector<std::string_view>& masks = masks_of_[image]; !is_among(masks, mask)) {
          masks.emplace_back(mask);
        }
        taken_.insert(mask);
        if (mask_folders_.insert(folder_in(mask)).second) {
          masked_splits_.insert(places_.split_of(folder_in(image)).value_or(""));
          masked_splits_.insert(places_.split_of(folder_in(mask)).value_or(""));
        }
      }
    }
    places_.images().for_each([&](const Folder& folder) { add_folder(folder); });
    places_.masks().for_each([&](const Folder& folder) { account_for_masks(folder); });
    check_other_classes();
    tell_what_is_left();
    if (places_.role().is_mask()) {
      resolve_masks(request, *listing_);
    }
  }

 private:
  void describe() {
    const auto& [rule, pairs] = pairings_[0];
    const auto name = [&](const PathForm MaskRule::* form, const std::string& file,
                          const Folder& tree) {
      const Path folder = rule ? Path(folder_in(file)) : tree.path;
      const bool marked = rule && !rule->names_samples && !((*rule).*form).folders.empty();
      return quote(marked ? ((*rule).*form).folders.back() : folder.filename().native());
    };
    listing_->summary().description =
        folder_in(pairs[0].image) == folder_in(pairs[0].mask)
            ? fmt::format("images and the {} next to them, such as {}", places_.role().many,
                          quote(Path(pairs[0].mask).filename().native()))
            : fmt::format("images in {} and their {} in {}",
                          name(&MaskRule::image, pairs[0].image, places_.images()),
                          places_.role().many,
                          name(&MaskRule::mask, pairs[0].mask, places_.masks()));
  }

  /// Where a folder's masks belong, and the folder that would hold their ImageSets.
  struct MaskLocation {
    const MaskRule* rule = nullptr;
    Path masks;
    Path dataset;
  };

  [[nodiscard]] std::optional<MaskLocation> location_of(const Folder& folder) const {
    const PathParts parts = parts_of(folder.path.native());
    for (const auto& [rule, pairs] : pairings_) {
      if (const auto masks = rule ? rule->mask_folder(parts) : std::nullopt) {
        const std::size_t end = rule->depth + rule->mask.folders.size();
        return MaskLocation{&*rule, path_of(*masks),
                            folder_of(path_of(std::span(*masks).first(end)))};
      }
    }
    if (!places_.request().options.images) {
      return std::nullopt;
    }
    const Path& masks = places_.masks().path;
    return MaskLocation{nullptr,
                        (masks / folder.path.lexically_relative(listing_->root)).lexically_normal(),
                        folder_of(masks)};
  }

  ImageSets& sets_for(const MaskLocation& location, const Folder& folder) {
    const Path lists = location.dataset / "ImageSets";
    const auto [entry, is_new] = sets_.try_emplace(lists);
    if (is_new && !places_.request().options.splits && is_folder(lists / "Segmentation")) {
      entry->second = {read_image_sets(lists / "Segmentation"), {}, folder.path};
      listing_->explain(lists);
    }
    return entry->second;
  }

  /// Whether the name only adds to that of an image that has a mask, as "a_depth" does to "a".
  static bool is_a_companion(std::string_view stem,
                             const std::unordered_set<std::string_view>& paired) {
    for (std::size_t cut = 1; cut < stem.size(); ++cut) {
      if (stem[cut] == '_' &&
          (paired.contains(stem.substr(0, cut)) || paired.contains(stem.substr(cut + 1)))) {
        return true;
      }
    }
    return false;
  }

  /// Whether the companions look like masks, as those of a set that was not chosen do.
  static bool has_flat_companions(const Folder& folder,
                                  const std::unordered_set<std::string_view>& paired) {
    std::vector<Path> files;
    for (const std::string& name : folder.images) {
      if (!paired.contains(stem_of_image(name)) && is_a_companion(stem_of_image(name), paired)) {
        files.push_back(folder.path / name);
      }
    }
    return appearance_of(files) == Appearance::mask;
  }

  void add_folder(const Folder& folder) {
    const std::optional<MaskLocation> location = location_of(folder);
    if (location && !folder.problem.empty()) {
      listing_->add_problem(folder.path / "", folder.problem);
    }
    if (folder.images.empty()) {
      return;
    }
    const std::string prefix = folder.path / "";
    const auto split = places_.split_of(folder.path);
    const Folder* masks = location ? places_.find_masks(location->masks) : nullptr;
    const bool has_masks = masks != nullptr && masks->path != folder.path && !masks->images.empty();
    if (split && !masked_splits_.contains(*split) && !has_masks) {
      for (const std::string& name : folder.images) {
        without_masks_[*split].emplace_back(prefix + name);
      }
      return;
    }
    if (!location) {
      return;
    }
    std::unordered_set<std::string_view> paired;
    const bool mixed = mask_folders_.contains(folder.path.native());
    for (const std::string& name : folder.images) {
      if (masks_of_.contains(prefix + name)) {
        paired.insert(stem_of_image(name));
      }
    }
    if (!mixed && !has_flat_companions(folder, paired)) {
      paired.clear();
    }
    ImageSets& sets = sets_for(*location, folder);
    for (const std::string& name : folder.images) {
      places_.request().heartbeat();
      const std::string file = prefix + name;
      const bool is_image = !taken_.contains(file) &&
                            (!mixed || location->rule == nullptr ||
                             (location->rule->is_beside() && location->rule->image_core(name)));
      if (masks_of_.contains(file) || (is_image && !is_a_companion(stem_of_image(name), paired))) {
        add_image(file, split, *location, sets);
      } else if (is_image && places_.request().options.format) {
        companions_.emplace_back(file);
      }
    }
  }

  void add_image(const Path& file, const std::optional<std::string>& split,
                 const MaskLocation& location, ImageSets& sets) {
    const auto masks = masks_of_.find(file.native());
    const auto listed = sets.splits.find(composed(file.stem().native()));
    if (!sets.splits.empty() && listed == sets.splits.end()) {
      listing_->explain(unlisted_.emplace_back(file));
      return;
    }
    SourceItem& item = listing_->add(file, split.value_or("train"));
    if (listed != sets.splits.end()) {
      item.splits = listed->second;
      sets.seen.insert(listed->first);
    } else if (!split && masks != masks_of_.end() && masked_splits_.size() > 1) {
      item.splits = {places_.split_of(folder_in(masks->second[0])).value_or("train")};
    }
    if (masks == masks_of_.end()) {
      const MaskRule rule = location.rule != nullptr ? *location.rule : MaskRule();
      const std::string name = file.filename();
      const std::string core = rule.image_core(name).value_or(std::string(stem_of_image(name)));
      const Path example = location.masks / (rule.mask.name.prefix + core + rule.mask.name.suffix +
                                             Path(pairings_[0].pairs[0].mask).extension().native());
      item.problem = fmt::format("it has no {}", places_.role().one);
      item.problem += places_.find_masks(location.masks) != nullptr || location.rule != nullptr
                          ? ", such as " + quote(example.native())
                          : "";
    } else {
      give_file(item, places_.role(), masks->second);
    }
  }

  /// Explains what lies with the masks, if it is a mask without an image or comes from their tool.
  void account_for_masks(const Folder& folder) {
    // VOC's and labelme's other forms of the same labels.
    const std::string lower = lower_case(folder.name);
    if (lower.starts_with("segmentation") && !mask_folders_.contains(folder.path.native()) &&
        (lower.ends_with("npy") || folder.total_images == 0)) {
      listing_->explain(folder.path);
    }
    if (!mask_folders_.contains(folder.path.native())) {
      return;
    }
    const std::string prefix = folder.path / "";
    for (const std::string& name : folder.images) {
      const std::string file = prefix + name;
      const auto fits = [&](const Pairing& one) { return !one.rule || one.rule->mask_core(name); };
      if (!taken_.contains(file) && !masks_of_.contains(file) &&
          std::ranges::any_of(pairings_, fits)) {
        listing_->explain(unused_.emplace_back(file));
      }
    }
    for (const std::string& name : folder.others) {
      // Cityscapes draws its masks from these.
      if (name.ends_with("_polygons.json") ||
          (name.ends_with(".npy") &&
           taken_.contains(prefix + Path(name).stem().native() + ".png"))) {
        listing_->explain(prefix + name);
      }
    }
  }

  /// Of many folders of images that share one folder of masks, the rules reach only a few. Throws
  /// Refusal if one of the others has the image of an unused mask.
  void check_other_classes() {
    const auto& [rule, pairs] = pairings_[0];
    const Path parent = folder_of(folder_of(pairs[0].image));
    const Folder* classes = places_.images().find(parent);
    if (!rule || classes == nullptr || classes->folders.size() <= kMaxSiblings) {
      return;
    }
    const Path masks = folder_of(pairs[0].mask);
    std::unordered_set<std::string> cores;
    for (const Path& mask : unused_) {
      if (auto core = rule->mask_core(mask.filename().native()); core && folder_of(mask) == masks) {
        cores.insert(std::move(*core));
      }
    }
    const auto has_a_mask = [&](const std::string& name) {
      return cores.contains(rule->image_core(name).value_or(""));
    };
    const auto pattern = [](const NameForm& form) { return form.prefix + "{}" + form.suffix; };
    for (const Folder& folder : classes->folders) {
      if (!location_of(folder) && !mask_folders_.contains(folder.path.native()) &&
          !mentioned_split(folder.name) && std::ranges::any_of(folder.images, has_a_mask)) {
        fail_with({{"To read the images in all of these folders",
                    {{"images", parent / "*" / pattern(rule->image.name)},
                     {places_.role().option, masks / pattern(rule->mask.name)}}}},
                  "the {} in {} belong to images in several folders, such as {} and {}",
                  places_.role().many, quote(masks.native()), quote(folder_in(pairs[0].image)),
                  quote(folder.path.native()));
      }
    }
  }

  void tell_what_is_left() {
    std::vector<Path> absent;
    for (const auto& [folder, sets] : sets_) {
      for (const auto& [name, splits] : sets.splits) {
        if (!sets.seen.contains(name) && (!encoding_hint(name).empty() || sets.seen.empty())) {
          fail("ImageSets lists {} for {}, but there is no such image under {}{}", excerpt(name),
               quote(splits[0]), quote(sets.images.native()), encoding_hint(name));
        }
        if (!sets.seen.contains(name)) {
          absent.push_back(sets.images / name);
        }
      }
    }
    const auto explain = [&](const Path& file) { listing_->explain(file); };
    for (const Path& image : unlisted_) {
      if (const auto masks = masks_of_.find(image.native()); masks != masks_of_.end()) {
        std::ranges::for_each(masks->second, explain);
      }
    }
    for (const auto& [split, files] : without_masks_) {
      // Masks that were not paired stay unexplained, so that the build is refused.
      const auto is_a_label = [&](const Path& file) {
        return mentions_labels(file.lexically_relative(listing_->root).native());
      };
      if (!is_a_label(files.front()) && !is_a_label(files.back()) &&
          appearance_of(files) != Appearance::mask) {
        std::ranges::for_each(files, explain);
      }
      listing_->notice_paths(
          "skipped", files, "image",
          fmt::format("of the split {}, which has no {}", quote(split), places_.role().many));
    }
    std::ranges::for_each(side_files_, explain);
    const std::set<Path> sides(side_files_.begin(), side_files_.end());
    listing_->notice_paths("ignored", std::vector(sides.begin(), sides.end()), "image",
                           places_.role().is_mask() ? "with the masks in another form"
                                                    : "resembling masks or previews");
    listing_->notice_paths("ignored", companions_, "other image", "of the same samples");
    listing_->notice_paths("ignored", unused_, places_.role().one, "without an image");
    listing_->notice_paths("skipped", unlisted_, "image", "that ImageSets does not list");
    listing_->notice_paths("found no image for", absent, "name", "that ImageSets lists");
  }

  MaskPlaces places_;
  Listing* listing_;
  std::vector<Pairing> pairings_;
  std::vector<std::string> side_files_;
  /// These three view the two above.
  std::unordered_map<std::string_view, std::vector<std::string_view>> masks_of_;
  std::unordered_set<std::string_view> taken_;
  std::unordered_set<std::string_view> mask_folders_;
  /// The empty name stands for files in no split's folder.
  std::set<std::string> masked_splits_;
  std::map<Path, ImageSets> sets_;
  std::map<std::string, std::vector<Path>> without_masks_;
  std::vector<Path> companions_;
  std::vector<Path> unused_;
  std::vector<Path> unlisted_;
};

}  // namespace

void read_paired_images(const Request& request, const PairedRole& role, Listing& listing) {
  MaskReader(request, role, listing).read();
}

void add_paired_files(const Request& request, const PairedRole& role, Listing& listing) {
  MaskPlaces places(request, role);
  std::vector<std::string> side_files;
  const std::vector<Pairing> pairings = pair_files(places, side_files);
  std::unordered_map<std::string_view, std::vector<std::string_view>> files_of;
  for (const Pairing& pairing : pairings) {
    for (const auto& [image, file] : pairing.pairs) {
      if (std::vector<std::string_view>& files = files_of[image]; !is_among(files, file)) {
        files.emplace_back(file);
      }
    }
  }
  for (SourceItem& item : listing.items) {
    if (!item.problem.empty()) {
      continue;
    }
    if (const auto files = files_of.find(item.file); files != files_of.end()) {
      give_file(item, role, files->second);
    } else {
      item.problem = fmt::format("it has no {}", role.one);
    }
  }
  listing.summary().description += fmt::format(", with their {}", role.many);
}

}  // namespace dlcache
