#include "sources/layouts/masks/mask_probes.hpp"

#include <set>

#include "sources/folder_names.hpp"
#include "sources/paths.hpp"

namespace dlcache {
namespace {

constexpr std::size_t kMaxFolders = 96;
constexpr std::size_t kMaxNamesRead = 4096;
/// In how many folders the paths of an image and its mask may differ.
constexpr std::size_t kMaxDetour = 3;
/// How many images the folder of one sample may hold.
constexpr std::size_t kMaxInSample = 6;

const Folder* child_of(const Folder* folder, const std::string& name) {
  if (folder == nullptr) {
    return nullptr;
  }
  const auto found = std::ranges::lower_bound(folder->folders, name, {}, &Folder::name);
  return found != folder->folders.end() && found->name == name ? &*found : nullptr;
}

/// The first few folders whose names say what they hold. "clip1_masks" brings "clip1" with it.
std::vector<const Folder*> telling_among(std::span<const Folder* const> folders) {
  const auto tells = [](const Folder* one) {
    return mentions_labels(one->name) || names_an_image_folder(one->name) ||
           mentioned_split(one->name);
  };
  std::vector<const Folder*> kept;
  for (std::size_t i = 0; i < folders.size() && kept.size() < kMaxSiblings; ++i) {
    const bool starts_next =
        i + 1 < folders.size() && folders[i + 1]->name.starts_with(folders[i]->name);
    if (tells(folders[i]) || (starts_next && tells(folders[i + 1]))) {
      kept.push_back(folders[i]);
    }
  }
  return kept;
}

/// Which of a folder's `count` images are probed. Neighbours are taken too, since masks beside
/// their images alternate with them.
std::set<std::size_t> spots_among(std::size_t count) {
  std::set<std::size_t> spots = {0, count / 2, count - 1};
  for (std::size_t i = 1; i < (count <= kMaxInSample ? count : 3); ++i) {
    spots.insert(((count / 2) + i) % count);
  }
  return spots;
}

class Prober {
 public:
  explicit Prober(MaskPlaces& places) : places_(&places) {}

  Probes run() {
    const Folder& images = places_->images();
    const Folder& masks = places_->masks();
    Probes probes;
    probes.folders = spread(masks);
    for (const Folder* folder : probes.folders) {
      probe(*folder, masks, images, true);
    }
    if (&images != &masks) {
      for (const Folder* folder : spread(images)) {
        probe(*folder, images, masks, false);
      }
    }
    probes.pairs = std::move(pairs_);
    return probes;
  }

 private:
  /// The inner folders that may hold one kind of file or one split.
  const std::vector<const Folder*>& branches(const Folder& folder) {
    const auto [entry, is_new] = branches_.try_emplace(&folder);
    std::vector<const Folder*>& inner = entry->second;
    if (is_new && folder.folders.size() <= kMaxNamesRead) {
      inner = folder.folders_with_images();
    }
    if (inner.size() > kMaxSiblings) {
      inner = telling_among(inner);
    }
    return inner;
  }

  /// The upper folders come first. Of many that are alike, a few stand for all.
  std::vector<const Folder*> spread(const Folder& root) {
    constexpr std::size_t kFew = 3;
    std::vector<const Folder*> folders = {&root};
    for (std::size_t next = 0; next < folders.size() && folders.size() < kMaxFolders; ++next) {
      const std::vector<Folder>& all = folders[next]->folders;
      std::vector<const Folder*> inner = branches(*folders[next]);
      if (inner.size() > kFew && folders.size() + inner.size() > kMaxFolders / 2) {
        inner = {inner.front(), inner[inner.size() / 2], inner.back()};
      }
      for (std::size_t i = 0; i < kFew && all.size() > kMaxSiblings; ++i) {
        const Folder* one = &all[((2 * i) + 1) * all.size() / (2 * kFew)];
        if (std::ranges::count(inner, one) == 0) {
          inner.push_back(one);
        }
      }
      folders.insert(folders.end(), inner.begin(), inner.end());
    }
    return folders;
  }

  /// Adds the folders with images whose paths are `start`, a detour, and `tail`.
  void follow(const Folder& start, std::span<const std::string> tail, std::size_t detour,
              std::set<const Folder*>& found) {
    const Folder* end = &start;
    for (const std::string& name : tail) {
      end = child_of(end, name);
    }
    if (end != nullptr && !end->images.empty()) {
      found.insert(end);
    }
    if (detour > 0) {
      for (const Folder* inner : branches(start)) {
        follow(*inner, tail, detour - 1, found);
      }
    }
  }

  /// "a/images" does not go with "b/masks" if there is an "a/masks" or a "b/images".
  [[nodiscard]] bool is_crosswise(const PathParts& one, const PathParts& other) const {
    const auto at = static_cast<std::size_t>(std::ranges::mismatch(one, other).in1 - one.begin());
    if (at + 1 >= std::min(one.size(), other.size()) || one[at + 1] == other[at + 1]) {
      return false;
    }
    const auto exists = [&](const PathParts& parts, const std::string& name) {
      const Folder& contents = places_->request().contents();
      return child_of(contents.find(path_of(std::span(parts).first(at + 1))), name) != nullptr;
    };
    return exists(one, other[at + 1]) || exists(other, one[at + 1]);
  }

  /// The folders in `others` whose paths are nearly that of `folder`, which is in `own`.
  std::vector<const Folder*> relatives(const Folder& folder, const Folder& own,
                                       const Folder& others) {
    const PathParts parts = parts_of(folder.path.native());
    const std::size_t top = parts_of(own.path.native()).size();
    std::set<const Folder*> found;
    const auto start_at = [&](const Folder& start, std::size_t depth) {
      for (std::size_t end = depth; end <= std::min(depth + kMaxDetour, parts.size()); ++end) {
        follow(start, std::span(parts).subspan(end), kMaxDetour, found);
      }
    };
    start_at(others, top);
    for (std::size_t depth = 0; depth <= parts.size(); ++depth) {
      if (const Folder* start = others.find(path_of(std::span(parts).first(depth)))) {
        start_at(*start, std::max(depth, top));
      }
    }
    std::vector<const Folder*> kept(found.begin(), found.end());
    std::ranges::sort(kept, {}, &Folder::path);
    const bool chosen = places_->masks_given() && places_->request().options.images;
    std::erase_if(kept, [&](const Folder* other) {
      const PathParts theirs = parts_of(other->path.native());
      const bool are_roots = &folder == &own && other == &others;
      return is_crosswise(parts, theirs) && !(chosen && are_roots);
    });
    kept.resize(std::min(kept.size(), 2 * kMaxSiblings));
    return kept;
  }

  /// Names without a common core pair only in what may be the folder of one sample.
  static std::vector<Partner> partners(const Folder& folder, const std::string& name,
                                       const Folder& other) {
    std::vector<Partner> found = partners_of(name, other.images);
    const bool same = folder.path == other.path;
    for (Partner& partner : found) {
      if (same && partner.form == partner.own_form) {
        partner.own_form.extension = Path(name).extension();
        partner.form.extension = Path(*partner.name).extension();
      }
    }
    const std::size_t most = same ? kMaxInSample : 1;
    if (folder.images.size() > most || other.images.size() > most) {
      return found;
    }
    const auto fixed = [](const std::string& one) {
      return NameForm{{}, std::string(stem_of_image(one)), {}, true};
    };
    const auto has_no_number = [](const std::string& one) {
      return stem_of_image(one).find_first_of("0123456789") == std::string::npos;
    };
    const auto says_only_mask = [](const std::string& one) {
      return std::ranges::all_of(words_of(stem_of_image(one)), mentions_labels);
    };
    const bool alone = same && found.empty();
    for (const std::string& one : other.images) {
      const bool named = (has_no_number(one) && says_only_mask(one)) ||
                         (has_no_number(name) && says_only_mask(name));
      if (fixed(one) != fixed(name) &&
          (named || (alone && has_no_number(one) && has_no_number(name)))) {
        found.push_back({&one, fixed(name), fixed(one)});
      }
    }
    return found;
  }

  void probe(const Folder& folder, const Folder& own, const Folder& others, bool as_mask) {
    if (folder.images.empty()) {
      return;
    }
    const std::set<std::size_t> spots = spots_among(folder.images.size());
    for (const Folder* other : relatives(folder, own, others)) {
      places_->request().heartbeat();
      if (!(as_mask ? places_->may_pair(other->path, folder.path)
                    : places_->may_pair(folder.path, other->path))) {
        continue;
      }
      for (const std::size_t spot : spots) {
        const std::string& name = folder.images[spot];
        for (const auto& [partner, own_form, form] : partners(folder, name, *other)) {
          if (folder.path == other->path && *partner == name) {
            continue;
          }
          if (!as_mask || &own == &others) {
            pairs_.push_back({{&folder, other}, {&name, partner}, {own_form, form}});
          }
          if (as_mask) {
            pairs_.push_back({{other, &folder}, {partner, &name}, {form, own_form}});
          }
        }
      }
    }
  }

  MaskPlaces* places_;
  std::map<const Folder*, std::vector<const Folder*>> branches_;
  std::vector<NamePair> pairs_;
};

}  // namespace

Probes probe_names(MaskPlaces& places) { return Prober(places).run(); }

}  // namespace dlcache
