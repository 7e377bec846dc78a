// Videos as folders of frames, perhaps with a mask for each frame.
#include <set>
#include <utility>

#include "sources/escape.hpp"
#include "sources/image_walk.hpp"
#include "sources/layouts/frames/sequence_folders.hpp"
#include "sources/layouts/layout.hpp"
#include "sources/layouts/masks/mask_files.hpp"
#include "sources/paths.hpp"
#include "sources/spelling.hpp"
#include "sources/splits.hpp"
#include "sources/text.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

/// Each sequence's splits, by the last part of its name.
using SplitLists = std::map<std::string, std::set<std::string>>;

/// What a frame and its mask share: the numbers in the name, each behind a slash and without
/// leading zeros, or else the whole name without its extension.
std::string frame_id(const Path& name) {
  constexpr std::string_view kDigits = "0123456789";
  const std::string stem = name.stem();
  std::string id;
  for (std::size_t at = stem.find_first_of(kDigits); at != std::string::npos;) {
    const std::size_t end = std::min(stem.find_first_not_of(kDigits, at), stem.size());
    at = std::min(stem.find_first_not_of('0', at), end - 1);
    id += "/" + stem.substr(at, end - at);
    at = stem.find_first_of(kDigits, end);
  }
  return id.empty() ? stem : id;
}

/// Masks or depths that lie among the frames would otherwise pass for every other frame.
void check_distinct(const ImageFolder& frames) {
  std::map<std::string, std::string_view> names;
  for (const std::string& name : frames.names) {
    if (const auto [first, is_new] = names.emplace(frame_id(name), name); !is_new) {
      fail(
          "{} has two images for the same frame, {} and {}. Keep only one image for each frame in "
          "that folder",
          quote(frames.path.native()), quote(first->second), quote(name));
    }
  }
}

/// The first frame whose number is not as far from the one before as the others are.
std::optional<Path> find_gap(const ImageFolder& frames) {
  std::vector<std::int64_t> steps;
  std::int64_t last = 0;
  for (const std::string& name : frames.names) {
    const std::string id = frame_id(name);
    const auto number =
        id.starts_with('/') ? to_integer(id.substr(id.rfind('/') + 1)) : std::nullopt;
    if (!number) {
      return std::nullopt;
    }
    steps.push_back(*number - std::exchange(last, *number));
  }
  const auto between = std::span(steps).subspan(1);
  const std::int64_t usual = between.empty() ? 0 : std::ranges::min(between);
  for (std::size_t i = 1; i < steps.size(); ++i) {
    if (steps[i] != usual) {
      return frames.path / frames.names[i];
    }
  }
  return std::nullopt;
}

/// Lists such as `train.txt` and `test-dev.txt`.
std::vector<Path> lists_in(const Path& folder) {
  std::vector<Path> lists = files_in(folder, {".txt"});
  std::erase_if(lists, [](const Path& list) {
    return !split_in_name(list.stem()) && lower_case(list.stem()) != "trainval";
  });
  return lists;
}

/// The folder of split lists: ImageSets, or in it that of the resolution or else of the last year.
std::optional<Path> find_lists(const Path& dataset, const std::string& resolution,
                               Listing& listing) {
  std::vector<Path> places = folders_named(dataset, std::array{"imagesets"});
  if (!places.empty() && lists_in(places[0]).empty()) {
    places = folders_in(places[0]);
    std::erase_if(places, [](const Path& place) { return lists_in(place).empty(); });
  }
  if (places.empty()) {
    return std::nullopt;
  }
  auto chosen = std::ranges::find(places, Path(resolution), &Path::filename);
  chosen = chosen == places.end() ? std::prev(chosen) : chosen;
  Path folder = std::move(*chosen);
  places.erase(chosen);
  listing.notice_paths("ignored", places, "other folder", "of split lists");
  return folder;
}

/// A line is a sequence's name, or starts with the path of one of its frames.
SplitLists read_lists(const Path& folder) {
  SplitLists splits;
  for (const Path& list : lists_in(folder)) {
    const std::string split = usual_split(list.stem()).value_or(as_utf8(lower_case(list.stem())));
    for_each_line(read_text(list, kMaxListFileBytes), [&](std::string_view line, std::int64_t) {
      const Path first = written_path(line.substr(0, line.find_first_of(" \t")));
      const Path name = has_image_extension(first) ? first.parent_path() : written_path(line);
      splits[composed(name.filename().native())].insert(split);
    });
  }
  return splits;
}

class FrameReader {
 public:
  FrameReader(const Request& request, Listing& listing) : listing_(&listing) {
    auto [sequences, resolution, masks] = find_sequences(request, listing);
    sequences_ = std::move(sequences);
    Path dataset = request.path;
    if (!masks.empty() && (masks == request.path || is_inside(folder_of(masks), request.path))) {
      // The masks are in such as Annotations or Annotations/480p.
      dataset = masks;
      const bool inner = !is_among(kMaskFolders, lower_case(dataset.filename()));
      resolution = inner ? dataset.filename().native() : resolution;
      dataset = inner ? folder_of(folder_of(dataset)) : folder_of(dataset);
    }
    if (const auto lists = find_lists(dataset, resolution, listing)) {
      lists_ = read_lists(*lists);
    }
    for (const SequenceFolder& sequence : sequences_) {
      in_split_folders_ = in_split_folders_ || split_in_path(sequence.name);
      named_as_splits_ = named_as_splits_ && usual_split(sequence.name);
    }
  }

  void read(const SourceOptions& options) {
    std::vector<Path> unlisted;
    std::erase_if(sequences_, [&](const SequenceFolder& sequence) {
      const bool left_out = splits_of(sequence.name).empty();
      if (left_out) {
        unlisted.push_back(sequence.frames.path);
      }
      return left_out;
    });
    if (sequences_.empty() && !unlisted.empty()) {
      fail("the lists in ImageSets do not name any of the sequences, such as {}",
           quote(unlisted[0].native()));
    }
    if (std::ranges::any_of(sequences_, [](const auto& one) { return one.masks.has_value(); })) {
      listing_->summary().fields.add_mask(DType::uint8);
    } else if (options.mask_colors || options.mask_threshold) {
      reject("--mask-{} applies only to masks, but the frames have none",
             options.mask_colors ? "colors" : "threshold");
    }
    for (SequenceFolder& sequence : sequences_) {
      add(sequence);
    }
    if (listing_->summary().fields.has_mask() && !paired_) {
      fail("no frame has a mask with the same number. For example, {}: {}",
           quote(listing_->items.back().key), listing_->items.back().problem);
    }
    listing_->summary().description =
        fmt::format("{} of frames", counted(sequences_.size(), "sequence"));
    listing_->notice_paths("skipped", unlisted, "sequence", "without a split");
    listing_->notice_paths("ignored", unused_masks_, "mask", "without a frame");
    listing_->notice_paths("found a gap in the frame numbers of", gaps_, "sequence",
                           "(sequences are not split at gaps), just before");
  }

 private:
  /// A sequence may well be called "train", so its own name counts only if all are splits'.
  [[nodiscard]] std::vector<std::string> splits_of(const Path& name) const {
    if (!lists_.empty()) {
      const auto listed = lists_.find(composed(name.filename().native()));
      return listed == lists_.end() ? std::vector<std::string>()
                                    : std::vector(listed->second.begin(), listed->second.end());
    }
    std::optional<std::string> split = "train";
    if (in_split_folders_ || named_as_splits_) {
      split = in_split_folders_ ? split_in_path(name) : usual_split(name);
    }
    return split ? std::vector{*split} : std::vector<std::string>();
  }

  void add(SequenceFolder& sequence) {
    ImageFolder& frames = sequence.frames;
    std::ranges::sort(frames.names, numeric_less);
    check_distinct(frames);
    if (auto gap = find_gap(frames)) {
      gaps_.push_back(std::move(*gap));
    }
    const ImageFolder masks = std::move(sequence.masks).value_or(ImageFolder());
    std::map<std::string, std::vector<std::string>> by_id;
    for (const std::string& name : masks.names) {
      by_id[frame_id(name)].push_back(name);
    }
    std::vector<std::string>& videos = listing_->summary().name_lists["videos"];
    const std::vector<std::string> splits = splits_of(sequence.name);
    for (const std::string& name : frames.names) {
      SourceItem& item = listing_->add(frames.path / name, {});
      item.splits = splits;
      item.video = std::ssize(videos);
      if (listing_->summary().fields.has_mask()) {
        const auto found = by_id.extract(frame_id(name));
        pair(item, masks.path, found ? found.mapped() : std::vector<std::string>());
      }
    }
    videos.push_back(as_utf8(sequence.name));
    for (const auto& [id, names] : by_id) {
      unused_masks_.push_back(masks.path / names[0]);
    }
  }

  void pair(SourceItem& item, const Path& folder, const std::vector<std::string>& masks) {
    if (masks.size() > 1) {
      item.problem = "it has several masks: " + quote_all(masks);
    } else if (masks.empty()) {
      item.problem = folder.empty()
                         ? "its sequence has no folder of masks, although other sequences do"
                         : "it has no mask in " + quote(folder.native());
    } else {
      paired_ = true;
      item.mask_file = folder / masks[0];
    }
  }

  Listing* listing_;
  std::vector<SequenceFolder> sequences_;
  SplitLists lists_;
  bool in_split_folders_ = false;
  bool named_as_splits_ = true;
  bool paired_ = false;
  std::vector<Path> unused_masks_;
  std::vector<Path> gaps_;
};

std::vector<Path> find_frames(const Request& /*request*/) {
  return {};  // Nothing tells sequences from classes.
}

void read_frames(const Request& request, Listing& listing) {
  FrameReader(request, listing).read(request.options);
  if (listing.summary().fields.has_mask()) {
    resolve_masks(request, listing);
  }
}

}  // namespace

Layout frames_layout() {
  return {.find = find_frames,
          .read = read_frames,
          .sign = "a folder for each sequence",
          .options = {"--images", "--masks", "--mask-colors", "--mask-threshold"},
          .if_not_found = Layout::IfNotFound::read,
          .needs_folder = true,
          .keeps_order = true};
}

}  // namespace dlcache
