// Pascal VOC: an XML file for each image, beside it or in any other folder.
#include <set>
#include <utility>

#include "sources/class_folders.hpp"
#include "sources/folder_names.hpp"
#include "sources/layouts/label_files.hpp"
#include "sources/layouts/layout.hpp"
#include "sources/layouts/voc/voc_file.hpp"
#include "sources/layouts/voc/voc_folders.hpp"
#include "sources/paths.hpp"
#include "sources/skipping.hpp"
#include "sources/spelling.hpp"
#include "sources/splits.hpp"

namespace dlcache {
namespace {

/// So many XML files may each fit several images before the build is refused.
constexpr std::size_t kMaxUnclear = 256;

/// An XML file that was read, and its image.
struct Claim {
  Path xml;
  /// The XML file's path below SOURCE, or below `--labels` if that lies elsewhere.
  Path key;
  std::string image;
  std::vector<std::string> splits;
  std::shared_ptr<VocFile> content;
};

/// Folders such as "VOC2007" and "VOC2012" that each have their own annotations and images.
void check_one_dataset(const Request& request) {
  const Folder& root = request.contents();
  std::set<Path> datasets;
  for (const Path& folder : request.found) {
    if (const Path dataset = dataset_of(folder, root.path);
        dataset != folder && dataset != root.path && root.find(folder)->total_images == 0 &&
        root.find(dataset)->total_images > 0) {
      datasets.insert(dataset);
    }
  }
  if (datasets.size() > 1) {
    fail_for_datasets(request, datasets, {{"To read them as one dataset", {{"format", "voc"}}}});
  }
}

/// Boxes for a few of the images in class folders do not make those a detection dataset.
void check_not_classes(const Request& request, const Listing& listing) {
  const std::int64_t images = request.contents().total_images;
  std::unique_ptr<Source> folders;
  try {
    folders = open_class_folders(request);
  } catch (const Error& error) {
    check_storage(error);
    return;
  }
  if (const SourceSummary& classes = folders->summary(); classes.classes.size() > 1) {
    Remedy ignore{"To ignore the XML files and read " + classes.description,
                  {{"format", std::string(classes.format)}}};
    if (classes.options.images) {
      ignore.options["images"] = *classes.options.images;
    }
    fail_with({{"To read only the images that have an XML file", {{"format", "voc"}}}, ignore},
              "only {} of the {} images in {} {} a Pascal VOC file, and all the images are in "
              "class folders",
              listing.items.size(), images, quote(request.path.native()),
              plural(listing.items.size(), "has", "have"));
  }
}

/// How many of the XML file's folders have the name of one of its image's.
std::ptrdiff_t nearness(const Claim& claim) {
  const Path folders = Path(claim.image).parent_path();
  return std::ranges::count_if(claim.key.parent_path(), [&](const Path& part) {
    return std::ranges::find(folders, part) != folders.end();
  });
}

bool crosses_splits(const Claim& claim) {
  const std::string own = split_of_folder(claim.key.parent_path(), {});
  const std::string other = split_of_folder(Path(claim.image).parent_path(), {});
  return !own.empty() && !other.empty() && own != other;
}

class VocReader {
 public:
  VocReader(const Request& request, std::span<const Path> files, Listing& listing)
      : request_(&request),
        listing_(&listing),
        index_(index_voc_images(request, files, listing)),
        splits_(request) {}

  void read(const Path& xml) {
    const Path& root = request_->path;
    const Path key = xml.lexically_relative(
        is_inside(xml, root) ? root : folder_of(request_->options.labels.value_or(root)));
    ImageSets& sets = sets_for(xml.parent_path());
    std::vector<std::string> splits = sets.take(composed(key.stem().native()));
    const auto is_voc = [&] { return !index_.namesakes(key).empty() || looks_like_voc(xml); };
    if (sets.has_lists() && splits.empty()) {
      if (is_voc()) {
        listing_->explain(unlisted_.emplace_back(xml));
      }
      return;
    }
    try {
      auto content = std::make_shared<VocFile>(read_voc_file(xml));
      std::string image = index_.find(key, content->filename);
      if (splits.empty()) {
        splits = {split_in_path(key).value_or(splits_.of(listing_->root / image, xml))};
      }
      claims_.push_back({xml, key, std::move(image), std::move(splits), std::move(content)});
    } catch (const Error& error) {
      check_skippable(error);
      if (!is_voc()) {
        return;
      }
      listing_->add_problem(xml, error.what());
      // Its images would pass for leftovers, which would hide the file's own fault.
      if (const auto images = index_.namesakes(key);
          !images.empty() && explained_names_.insert(images[0]).second) {
        for (const std::string& image : images) {
          listing_->explain(listing_->root / image);
        }
      }
      if (auto remedies = remedies_of(error); !remedies.empty()) {
        unclear_.emplace_back(fmt::format("{}: {}", quote(xml.native()), error.what()), remedies);
      }
      // Each such file is compared with all its namesakes, so the refusal must not wait for the
      // end.
      if (unclear_.size() > kMaxUnclear) {
        throw Refusal(unclear_[0]);
      }
    }
    listing_->explain(xml);
  }

  void finish() {
    if (unclear_.size() > claims_.size()) {
      throw Refusal(unclear_[0]);
    }
    resolve_rivals();
    const auto numbers = number_classes();
    if (numbers.empty() && listing_->items.empty() && (!claims_.empty() || unlisted_.empty())) {
      fail("found no labels: no XML file under {} has an <object>",
           quote(request_->options.labels.value_or(request_->path).native()));
    }
    for (const auto& [folder, sets] : sets_) {
      sets.add_missing(index_, *listing_);
    }
    for (const Claim& claim : claims_) {
      add(claim, numbers);
    }
    listing_->notice_paths("kept", repeated_, "extra sample",
                           "for images that several XML files refer to");
    listing_->notice_paths("skipped", unlisted_, "XML file", "that ImageSets does not list");
    // Otherwise the check of the reading tells of them.
    if (const SourceOptions& given = request_->options;
        given.format || given.images || given.labels) {
      listing_->notice_paths("skipped", index_.unused(listing_->root), "image",
                             "for which no XML file was read");
    }
  }

  [[nodiscard]] bool has_lists() const {
    return std::ranges::any_of(sets_, [](const auto& sets) { return sets.second.has_lists(); });
  }

 private:
  /// The nearest ImageSets in or above the folder, within SOURCE.
  ImageSets& sets_for(Path folder) {
    const Folder& root = request_->contents();
    folder = is_inside(folder, root.path) ? folder : root.path;
    while (folder != root.path && root.find(folder / "ImageSets") == nullptr) {
      folder = folder.parent_path();
    }
    return sets_.try_emplace(folder, *request_, folder / "ImageSets", *listing_).first->second;
  }

  /// Of XML files in several folders that claim one image, some have lost their own image, or else
  /// the folders are versions of the same labels.
  void resolve_rivals() {
    std::map<std::string_view, const Claim*> owners;
    const auto rank = [&](const Claim& claim) {
      return std::tuple(!crosses_splits(claim), claim.xml.parent_path() == request_->options.labels,
                        nearness(claim));
    };
    for (const Claim& claim : claims_) {
      const Claim*& owner = owners.try_emplace(claim.image, &claim).first->second;
      owner = owner != &claim && rank(claim) > rank(*owner) ? &claim : owner;
    }
    std::vector<Claim> kept;
    std::vector<std::array<Path, 2>> versions;
    for (const Claim& claim : claims_) {
      const Claim& owner = *owners.at(claim.image);
      const bool rival = claim.xml.parent_path() != owner.xml.parent_path();
      if (rival && owner.xml.parent_path() == request_->options.labels) {
        continue;
      }
      if (rival && !crosses_splits(claim)) {
        versions.push_back({claim.xml, owner.xml});
      }
      if (rival && rank(claim) < rank(owner)) {
        listing_->add_problem(
            claim.xml, fmt::format("found no image for this file, because {} already belongs to {}",
                                   quote(claim.image), quote(owner.key.native())));
        continue;
      }
      if (&claim != &owner) {
        repeated_.push_back(listing_->root / claim.image);
      }
      kept.push_back(claim);
    }
    if (2 * versions.size() > owners.size()) {
      // Unlike in other layouts, `--labels` can name the outer of two nested folders.
      const auto& [one, other] = versions[0];
      fail_with({only_labels(*request_, distinct_folder(one, other)),
                 only_labels(*request_, distinct_folder(other, one))},
                "two folders contain labels for the same images, such as {} and {}",
                quote(one.native()), quote(other.native()));
    }
    claims_ = std::move(kept);
  }

  /// In the order of their names.
  std::map<std::string, std::int64_t> number_classes() {
    std::set<std::string> names;
    for (const Claim& claim : claims_) {
      names.insert(claim.content->names.begin(), claim.content->names.end());
    }
    listing_->summary().classes.assign(names.begin(), names.end());
    return sort_classes(listing_->summary().classes, request_->options.class_order);
  }

  void add(const Claim& claim, const std::map<std::string, std::int64_t>& numbers) {
    VocFile& content = *claim.content;
    std::map<Change, std::int64_t> changes;
    for (std::size_t i = 0; i < content.names.size(); ++i) {
      Instance& instance = content.instances[i];
      instance.category = numbers.at(content.names[i]);
      if (const auto count =
              std::erase_if(instance.rings, [](const Ring& ring) { return ring.size() < 3; })) {
        changes[Change::short_polygons_left_out] += static_cast<std::int64_t>(count);
      }
      if (!instance.rings.empty()) {
        listing_->summary().fields.add_polygons();
      }
    }
    SourceItem& item = listing_->add(listing_->root / claim.image, {});
    item.splits = claim.splits;
    item.declared_size = content.size;
    item.annotations = [file = claim.content, changes,
                        place = quote(claim.xml.native()) + ", line"](FrameSize /*size*/) {
      return Annotations{place, false, file->instances, {}, changes};
    };
  }

  const Request* request_;
  Listing* listing_;
  ImageIndex index_;
  SampleSplits splits_;
  /// By the folder that holds them.
  std::map<Path, ImageSets> sets_;
  std::vector<Claim> claims_;
  /// One for each XML file that could belong to several images.
  std::vector<Refusal> unclear_;
  /// The first key of each set of namesakes that was explained.
  std::set<std::string_view> explained_names_;
  std::vector<Path> unlisted_;
  std::vector<Path> repeated_;
};

std::vector<Path> find_voc(const Request& request) {
  constexpr std::size_t kMaxFolders = 128;
  if (!is_folder(request.path)) {
    const bool given = request.options.labels && extension_of(request.path) == ".xml";
    return given && looks_like_voc(request.path) ? std::vector{request.path} : std::vector<Path>();
  }
  std::vector<Path> folders;
  std::size_t tried = 0;
  request.label_tree().for_each([&](const Folder& folder) {
    std::vector<std::string_view> names;
    std::ranges::copy_if(folder.others, std::back_inserter(names),
                         [](std::string_view name) { return has_extension(name, ".xml"); });
    if (names.empty() ||
        (tried >= kMaxFolders && (tried >= 2 * kMaxFolders || !mentions_labels(folder.name)))) {
      return;
    }
    ++tried;
    const std::set<std::size_t> picks = {0, names.size() / 2, names.size() - 1};
    if (std::ranges::any_of(picks,
                            [&](auto pick) { return looks_like_voc(folder.path / names[pick]); })) {
      folders.push_back(folder.path);
    }
  });
  return folders;
}

void read_voc(const Request& request, Listing& listing) {
  const std::optional<Path>& labels = request.options.labels;
  const bool guessed = !request.options.format && !labels;
  if (guessed) {
    check_one_dataset(request);
  }
  const std::vector<Path> files =
      labels && !is_folder(*labels) ? std::vector{*labels} : request.label_tree().files({".xml"});
  if (files.empty()) {
    fail("found no XML files under {}", quote(labels.value_or(request.path).native()));
  }
  VocReader reader(request, files, listing);
  for (const Path& xml : files) {
    request.heartbeat();
    reader.read(xml);
  }
  reader.finish();
  if (!reader.has_lists()) {
    take_splits_from_folders(request, listing);
  }
  if (guessed && !request.options.images &&
      2 * std::ssize(files) < request.contents().total_images) {
    check_not_classes(request, listing);
  }
  SourceSummary& summary = listing.summary();
  summary.description = "Pascal VOC labels";
  summary.fields.add_instances();
  summary.fields.add_tag("difficult", DType::boolean);
}

}  // namespace

Layout voc_layout() {
  return {.find = find_voc,
          .read = read_voc,
          .sign = "an XML file for each image",
          .if_not_found = Layout::IfNotFound::read,
          .needs_folder = true};
}

}  // namespace dlcache
