#include "sources/layouts/image_search.hpp"

#include "sources/folder_names.hpp"
#include "sources/layouts/image_places.hpp"
#include "sources/paths.hpp"
#include "sources/splits.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

std::string missing(const std::string& file) {
  return fmt::format("the file {} does not exist{}", quote(file), encoding_hint(file));
}

/// Where a name leads if it is taken as it stands.
Path as_written(const Path& base, const std::string& name) {
  const Path file = file_in(base, written_path(name));
  const std::string& text = file.native();
  const bool is_normal =
      text.find("/.") == std::string::npos && text.find("//") == std::string::npos;
  return is_normal ? file : file.lexically_normal();
}

/// The list's images, if each lies inside `root` where its name leads from `base`. This needs no
/// walk, which matters for a label file in a large folder of other things.
std::optional<std::vector<FoundImage>> find_as_written(const NamedImages& list, const Path& base,
                                                       const Path& root,
                                                       const Heartbeat& heartbeat) {
  // Masks beside a label file have the names of its images.
  const bool among_labels = base != root && mentions_labels(base.filename().native());
  std::vector<FoundImage> images;
  for (const ImageName& name : list.names) {
    heartbeat();
    const Path file = as_written(base, name.path);
    if ((among_labels && file.parent_path() == base) || !is_inside(file, root) || !is_file(file)) {
      return std::nullopt;
    }
    images.push_back({file, {}});
  }
  return images;
}

/// Finds names among all the images under a folder.
class Search {
 public:
  Search(const Request& request, const FilePattern& pattern, std::set<std::string> splits)
      : request_(&request),
        root_(pattern.folder()),
        places_(pattern, *request.inventory, std::move(splits)),
        claims_(places_.size()) {}

  /// With `own_folder_first`, the paths are taken to start at the list's folder where they can.
  std::vector<FoundImage> find(const NamedImages& list, bool own_folder_first) {
    const Path home = folder_of(list.file);
    const bool is_below = own_folder_first && home != root_ && is_inside(home, root_);
    const std::string start =
        is_below ? plain_path(home.lexically_relative(root_).native()) + "/" : "";
    std::vector<Row> rows;
    rows.reserve(list.names.size());
    std::map<std::pair<std::string_view, std::string_view>, Group> groups;
    for (const ImageName& name : list.names) {
      request_->heartbeat();
      Row& row = rows.emplace_back();
      row.path = plain_path(name.path);
      if (!row.path.empty() && row.path.find('/') == std::string::npos) {
        row.path.insert(0, start);
      }
      const auto [group, is_new] = groups.try_emplace({name.split, folder_part(row.path)});
      row.group = &group->second;
      if (is_new) {
        row.group->folders = &*folders_.emplace(folder_part(row.path)).first;
        row.group->named_split = split_in_path(row.path).value_or("");
      }
      match(name, list.file, row);
    }
    std::vector<FoundImage> images;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      request_->heartbeat();
      images.push_back(resolve(list.names[i], list.file, rows[i]));
    }
    const auto is_named = [](const ImageName& name) { return !name.path.empty(); };
    if (const auto first = std::ranges::find_if(list.names, is_named);
        first != list.names.end() && std::ranges::count(images, "", &FoundImage::problem) == 0) {
      refuse_for_none(list.file, *first);
    }
    return images;
  }

  /// Rows of a split whose own folder is absent must not get another split's namesakes.
  void check_splits() {
    for (auto& [split, images] : by_split_) {
      std::ranges::sort(images);
    }
    for (const auto& [split, images] : by_split_) {
      std::size_t borrowed = 0;
      std::size_t example = 0;
      for (const std::size_t image : images) {
        const auto owner = by_split_.find(places_.split_of(image));
        if (owner != by_split_.end() && owner->first != split &&
            std::ranges::binary_search(owner->second, image)) {
          ++borrowed;
          example = image;
        }
      }
      if (2 * borrowed > images.size()) {
        const Path file = places_.file(example);
        fail_with({{"If both splits really use the same images", {{"images", file.parent_path()}}}},
                  "the split {} has no images of its own. Its rows refer to files such as {}, "
                  "which the rows of {} also refer to",
                  quote(split), quote(file.native()), quote(places_.split_of(example)));
      }
    }
  }

 private:
  /// The rows of one list that have the same split and the same folders in their paths. Their
  /// images lie together, so one that is missing there is not taken from elsewhere.
  struct Group {
    const std::string* folders = nullptr;
    /// The split that those folders name, or empty.
    std::string named_split;
    std::size_t tail = 0;
    std::size_t example = 0;
    /// The places that had a candidate which was chosen over another, or passed over for one.
    std::set<std::size_t> winners;
    std::set<std::size_t> losers;
  };

  struct Row {
    std::string path;
    Group* group = nullptr;
    /// The parts of the path that the image shares. 0 if there is no image.
    std::size_t tail = 0;
    std::size_t image = 0;
  };

  void match(const ImageName& name, const Path& labels, Row& row) {
    const ImagePlaces::Candidates found =
        row.path.empty() ? ImagePlaces::Candidates() : places_.candidates(row.path, name.label);
    if (found.images.empty()) {
      return;
    }
    Group& group = *row.group;
    row.tail = found.tail;
    row.image = found.images[0];
    if (found.images.size() > 1 && row.tail >= group.tail) {
      row.image = places_.choose(found, name, labels);
      for (const std::size_t image : found.images) {
        (image == row.image ? group.winners : group.losers).insert(places_.place_of(image));
      }
    }
    if (row.tail > group.tail) {
      group.tail = row.tail;
      group.example = row.image;
      check_against_outside(name, labels, places_.file(row.image));
    }
  }

  /// A path that leads out of the dataset is a copy's stale one, unless the files differ.
  void check_against_outside(const ImageName& name, const Path& labels, const Path& inside) const {
    const Path outside = as_written(folder_of(labels), name.path);
    if (request_->options.images || is_inside(outside, root_) || !is_file(outside) ||
        !is_file(inside) || size_of_file(outside) == size_of_file(inside)) {
      return;
    }
    Path theirs = outside.parent_path();
    Path ours = inside.parent_path();
    while (theirs.filename() == ours.filename() && ours != root_) {
      theirs = theirs.parent_path();
      ours = ours.parent_path();
    }
    fail_with({{"To read the images outside the dataset's folder", {{"images", theirs}}},
               {"To read the images inside the dataset's folder", {{"images", ours}}}},
              "{} refers to {}, which could be {} or {}", quote(labels.native()),
              excerpt(name.path), quote(outside.native()), quote(inside.native()));
  }

  FoundImage resolve(const ImageName& name, const Path& labels, const Row& row) {
    const Group& group = *row.group;
    const std::size_t place = row.tail > 0 ? places_.place_of(row.image) : 0;
    if (row.tail > 0 && row.tail == group.tail &&
        (!group.losers.contains(place) || group.winners.contains(place))) {
      return claim(name, row);
    }
    const Path base = request_->options.images ? root_ : folder_of(labels);
    // A walk passes over hidden folders and files that are no images, and does not lead outside.
    const Path written = as_written(base, name.path);
    if (!name.path.empty() && may_exist(written) && !is_folder(written)) {
      return {written, {}};
    }
    const std::string expected =
        group.tail == 0
            ? written.native()
            : std::string(folder_part(places_.file(group.example))) + written.filename().native();
    return {expected, missing(expected)};
  }

  /// Two paths that differ in what was cut off their heads are two images, and one is missing.
  FoundImage claim(const ImageName& name, const Row& row) {
    const std::string file = places_.file(row.image);
    const std::string& folders = *row.group->folders;
    const std::string*& first = claims_[row.image];
    first = first != nullptr ? first : &folders;
    if (const std::string& other = *first; !folders.ends_with(other) && !other.ends_with(folders)) {
      fail("both {} and {} match only the file {}, so one of the two images is missing",
           excerpt(std::string(other) + std::string(tail_of(row.path, 1))), excerpt(row.path),
           quote(file));
    }
    if (!name.split.empty() && row.group->named_split != places_.split_of(row.image)) {
      by_split_[name.split].push_back(row.image);
    }
    return {file, {}};
  }

  [[noreturn]] void refuse_for_none(const Path& labels, const ImageName& name) {
    const std::string start = fmt::format("cannot find the images that {} refers to, such as {}",
                                          quote(labels.native()), excerpt(name.path));
    if (const auto namesake = places_.namesake(plain_path(name.path))) {
      const Path file = places_.file(*namesake);
      fail_with({{"To read the files with that extension instead",
                  {{"images", root_ / ("{}" + file.extension().native())}}}},
                "{}. There is a file with another extension, {}", start, quote(file.native()));
    }
    fail_with(request_->options.images ? std::vector<Remedy>() : neighbours_with(name),
              "{}, under {}. Pass their folder with --images{}", start, quote(root_.native()),
              encoding_hint(name.path));
  }

  /// A neighbour may be another dataset, so the user decides whether to read it.
  [[nodiscard]] std::vector<Remedy> neighbours_with(const ImageName& name) const {
    constexpr std::size_t kMaxNeighbours = 64;
    constexpr std::size_t kMaxRemedies = 3;
    std::vector<Path> folders = folders_in(folder_of(root_));
    folders.resize(std::min(folders.size(), kMaxNeighbours));
    folders.push_back(folder_of(root_));
    std::vector<Remedy> remedies;
    for (const Path& folder : folders) {
      std::vector<Path> places = split_folders(folder);
      places.push_back(folder);
      const auto has_it = [&](const Path& place) {
        return std::ranges::any_of(std::array{"", ".jpg", ".png", ".jpeg", ".tif"}, [&](auto end) {
          return is_file(as_written(place, name.path + end));
        });
      };
      const bool covered = folder == folder_of(root_) && !remedies.empty();
      if (remedies.size() < kMaxRemedies && !covered && std::ranges::any_of(places, has_it)) {
        remedies.push_back(
            {"If the images are in " + quote(folder.native()), {{"images", folder}}});
      }
    }
    return remedies;
  }

  const Request* request_;
  Path root_;
  ImagePlaces places_;
  /// The folders in the rows' paths, and for each image those of the first path that gave it.
  std::set<std::string> folders_;
  std::vector<const std::string*> claims_;
  /// The images that each split's rows got without naming a split's folder themselves.
  std::map<std::string, std::vector<std::size_t>> by_split_;
};

}  // namespace

std::vector<std::vector<FoundImage>> find_images(const Request& request,
                                                 std::span<const NamedImages> lists,
                                                 Listing& listing) {
  const std::optional<Path>& given = request.options.images;
  const FilePattern pattern(given.value_or(request.dataset()));
  std::set<std::string> splits;
  for (const NamedImages& list : lists) {
    for (const ImageName& name : list.names) {
      splits.insert(name.split);
    }
  }
  splits.erase("");
  if (given) {
    listing.root = pattern.folder();
  }
  std::optional<Search> search;
  std::vector<std::vector<FoundImage>> found;
  for (const NamedImages& list : lists) {
    std::optional<std::vector<FoundImage>> images;
    if (pattern.is_plain_folder()) {
      images = find_as_written(list, given.value_or(folder_of(list.file)), pattern.folder(),
                               request.heartbeat);
    }
    if (!images) {
      // Thousands of folders may each have a list and a "1.jpg", which must not all be compared.
      constexpr std::size_t kManyLists = 64;
      images = (search ? *search : search.emplace(request, pattern, splits))
                   .find(list, lists.size() > kManyLists);
      const auto first = std::ranges::find(*images, "", &FoundImage::problem);
      if (first != images->end() && !is_inside(first->file, listing.root) &&
          is_inside(first->file, pattern.folder())) {
        listing.root = pattern.folder();
      }
    }
    found.push_back(std::move(*images));
  }
  if (search) {
    search->check_splits();
  }
  return found;
}

}  // namespace dlcache
