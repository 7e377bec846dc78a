#include "sources/stray_labels.hpp"

#include <array>

#include "base/errors.hpp"
#include "sources/paths.hpp"
#include "sources/splits.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

constexpr std::size_t kMostKept = 20000;
constexpr std::size_t kMostShown = 3;

/// "mask" alone is a likely class.
constexpr std::array kLabelFolders = {
    "annotations", "labels", "masks", "labeled-data", "segmentationclass", "gtfine", "ground_truth",
};

}  // namespace

void StrayLabels::add_entry(const std::string& key) {
  if (key.ends_with('/')) {
    const std::string name = lower_case(Path(key).parent_path().filename());
    if (label_folder_.empty() && (is_among(kLabelFolders, name) || name.ends_with("_masks"))) {
      label_folder_ = key;
    }
  } else if (images_.size() < kMostKept) {
    images_.emplace(Path(key).stem(), key);
  }
}

void StrayLabels::add_text_file(const std::string& key) {
  const std::string extension = extension_of(key);
  const std::string stem = Path(key).stem();
  if (extension == ".md" || is_among(std::array{"readme", "license"}, lower_case(stem))) {
    return;
  }
  if (texts_.size() < kMostKept) {
    texts_.emplace(stem, key);
  }
  if (tables_.size() <= kMostShown && (extension != ".txt" || split_in_name(stem))) {
    tables_.push_back(key);
  }
}

void StrayLabels::check(const Path& root, std::vector<std::string>& notices) const {
  std::string sign = label_folder_.empty() ? "" : "it has the folder " + quote(label_folder_);
  std::vector<std::string> doubtful = tables_;
  std::size_t pairs = 0;
  for (const auto& [stem, text] : texts_) {
    if (const auto image = images_.find(stem); image != images_.end()) {
      if (++pairs == 1 && !is_among(doubtful, text)) {
        doubtful.push_back(text);
      }
      if (sign.empty() && 2 * pairs > images_.size()) {
        sign = fmt::format("{} goes with {}", quote(text), quote(image->second));
      }
    }
  }
  if (!sign.empty()) {
    fail(
        "{} looks like annotated data, since {}, but its layout was not recognised. Give the "
        "dataset's own folder, or its data.yaml, config.yaml, JSON or CSV file, as SOURCE; YOLO "
        "labels need a data.yaml with `train` and `names`. To ignore the annotations, use --format "
        "classes, splits or images",
        quote(root.native()), sign);
  }
  if (!doubtful.empty()) {
    std::ranges::sort(doubtful);
    notices.push_back(fmt::format("passed over {}. If that holds the labels, give it as SOURCE",
                                  quote_all(doubtful, kMostShown)));
  }
}

}  // namespace dlcache
