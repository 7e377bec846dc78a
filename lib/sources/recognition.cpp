#include "sources/recognition.hpp"

#include "sources/class_folders.hpp"
#include "sources/layout_table.hpp"
#include "sources/leftovers.hpp"
#include "sources/paths.hpp"
#include "sources/remedy_trials.hpp"
#include "sources/skipping.hpp"

namespace dlcache {
namespace {

struct Candidate {
  const Layout* layout;
  std::vector<Path> found;
};

/// The options that repeat a reading.
Remedy remedy_for(std::string purpose, const SourceOptions& options) {
  Remedy remedy{std::move(purpose), {}};
  if (options.format) {
    remedy.options["format"] = *options.format;
  }
  for (const auto& [name, member] : kPathOptions) {
    if (const std::optional<Path>& path = options.*member) {
      remedy.options[name] = *path;
    }
  }
  return remedy;
}

/// A layout's own remedies also name its format, so that they are not refused for another reason.
std::vector<Remedy> remedies_in(const Error& error, const std::string& format) {
  std::vector<Remedy> remedies = remedies_of(error);
  for (Remedy& remedy : remedies) {
    if (!remedy.options.contains("source")) {
      remedy.options.try_emplace("format", format);
    }
  }
  return remedies;
}

/// Appends the suggestion if the source can be read with it, or else what that reading asks for.
void try_suggestion(Request request, Remedy suggestion, const SourceOptions& reading,
                    std::vector<Remedy>& remedies) {
  if (!suggestion.options.contains("format")) {
    suggestion.options.merge(remedy_for({}, reading).options);
  }
  request.options = with_remedy(request.options, suggestion).value_or(request.options);
  try {
    bool readable = false;
    read_with_format(request)->for_each(
        [&](const SourceItem& item) { readable |= item.problem.empty(); });
    if (readable) {
      remedies.push_back(std::move(suggestion));
    }
  } catch (const Error& error) {
    check_storage(error);
    for (Remedy& further : remedies_of(error)) {
      further.options.insert(suggestion.options.begin(), suggestion.options.end());
      remedies.push_back(std::move(further));
    }
  }
}

class Recogniser {
 public:
  explicit Recogniser(const Request& request) : request_(&request) {
    for (const Layout& layout : layouts()) {
      if (auto found = find_layout(layout, request); !found.empty()) {
        candidates_.push_back({&layout, std::move(found)});
      }
    }
  }

  std::unique_ptr<Source> run() {
    const std::optional<Path>& labels = request_->options.labels;
    if (is_folder(request_->path) && !labels) {
      return candidates_.empty() ? read_folders() : read_annotated();
    }
    // The user has said which labels are meant, so others are no reason to refuse.
    if (candidates_.empty() && labels) {
      fail(
          "found no labels in a supported format in {}. If it does contain labels, name their "
          "layout with --format",
          quote(labels->native()));
    }
    if (candidates_.empty()) {
      fail(
          "cannot read images from {}: SOURCE must be a folder, a label file in a supported "
          "format, or a zip, tar, Parquet or video file with its usual extension. If this is a "
          "label file, name its layout with --format",
          quote(request_->path.native()));
    }
    auto listing = read(candidates_[0]);
    listing->forget_explained();
    return listing;
  }

 private:
  [[nodiscard]] std::unique_ptr<Listing> read(const Candidate& candidate) const {
    Request request = *request_;
    request.found = candidate.found;
    return read_layout(*candidate.layout, request);
  }

  [[nodiscard]] std::optional<Leftover> find_leftover(const Candidate& own,
                                                      Listing& listing) const {
    for (const Candidate& other : candidates_) {
      for (const Path& file : other.found) {
        if (&other != &own && !listing.explains(file.native()) && is_file(file)) {
          return Leftover{fmt::format("{} looks like labels for --format {}",
                                      quote(file.lexically_relative(request_->path).native()),
                                      other.layout->name),
                          {}};
        }
      }
    }
    auto found = find_leftover_files(*request_, listing);
    // With --images, the user has said which images are meant.
    return found || request_->options.images ? found : find_leftover_images(*request_, listing);
  }

  std::unique_ptr<Source> read_annotated() {
    std::string problem;
    std::string failure;
    std::vector<Remedy> remedies;
    std::vector<Remedy> suggested;
    std::exception_ptr wrong_usage;
    for (const Candidate& candidate : candidates_) {
      std::vector<Remedy> own;
      try {
        auto listing = read(candidate);
        const std::optional<Leftover> leftover = find_leftover(candidate, *listing);
        if (!leftover) {
          listing->forget_explained();
          return listing;
        }
        const SourceSummary& summary = listing->summary();
        own = {remedy_for("To read only the " + summary.description, summary.options)};
        if (problem.empty()) {
          problem = fmt::format(
              "{} has {}, but it also seems to contain annotations that would be ignored: {}",
              quote(request_->path.native()), summary.description, leftover->evidence);
        }
        if (leftover->suggestion && candidates_.size() == 1) {
          try_suggestion(*request_, *leftover->suggestion, summary.options, suggested);
        }
      } catch (const Error& error) {
        check_storage(error);
        own = remedies_in(error, candidate.layout->name);
        failure = failure.empty() ? error.what() : failure;
      } catch (const std::invalid_argument&) {
        // An option such as --mask-colors rules out the layouts that do not take it.
        wrong_usage = wrong_usage ? wrong_usage : std::current_exception();
      }
      remedies.insert(remedies.begin(), own.begin(), own.end());
    }
    if (wrong_usage && failure.empty() && problem.empty()) {
      std::rethrow_exception(wrong_usage);
    }
    remedies.insert(remedies.begin(), suggested.begin(), suggested.end());
    if (remedies.empty()) {
      remedies = ignoring_labels();
    }
    fail_with(remedies, "{}{}{}", problem, problem.empty() || failure.empty() ? "" : ". Also, ",
              failure);
  }

  /// The remedy that reads only the folders, unless masks would then become samples.
  [[nodiscard]] std::vector<Remedy> ignoring_labels() const {
    if (request_->contents().total_images == 0 || find_masks_among_samples(request_->contents())) {
      return {};
    }
    try {
      const auto folders = open_class_folders(*request_);
      return {remedy_for("To ignore the label files and read " + folders->summary().description,
                         folders->summary().options)};
    } catch (const Error& error) {
      check_storage(error);
      return {{"To compile the images without labels", {{"format", "images"}}}};
    }
  }

  std::unique_ptr<Source> read_folders() {
    check_options(kClassesFormat, request_->options);
    std::unique_ptr<Source> folders;
    std::exception_ptr unlike_classes;
    // It stands for the reading in the checks, and takes their notices.
    auto listing = std::make_unique<Listing>();
    listing->root = request_->path;
    try {
      folders = open_class_folders(*request_);
      listing->summary() = folders->summary();
    } catch (const Refusal&) {
      // Labels that were not recognised are the likelier cause, so they are looked for first.
      unlike_classes = std::current_exception();
      listing->summary().options.format = listing->summary().format = kImagesFormat;
      listing->summary().items = request_->contents().total_images;
    }
    if (auto listed = folders ? split_by_lists(*folders) : nullptr) {
      listing = std::move(listed);
    }
    const SourceOptions& reading = listing->summary().options;
    auto leftover = find_leftover_files(*request_, *listing);
    if (!leftover) {
      leftover = find_masks_among_samples(
          request_->inventory->folder(reading.images.value_or(request_->path)));
    }
    if (leftover) {
      const std::string rest = folders ? folders->summary().description : "a folder of images";
      std::vector<Remedy> remedies = {
          remedy_for("To ignore those files and read " + rest, reading)};
      if (leftover->suggestion) {
        try_suggestion(*request_, *leftover->suggestion, reading, remedies);
      }
      fail_with(remedies,
                "{} seems to contain annotations, but their layout was not detected: {}. You can "
                "describe the layout with --images, --masks, --depth, --targets and --labels",
                quote(request_->path.native()), leftover->evidence);
    }
    if (unlike_classes) {
      std::rethrow_exception(unlike_classes);
    }
    if (reading.splits) {
      listing->forget_explained();
      return listing;
    }
    folders->summary().notices = listing->summary().notices;
    return folders;
  }

  [[nodiscard]] std::unique_ptr<Listing> split_by_lists(const Source& folders) const try {
    return with_split_lists(folders, *request_);
  } catch (const Error& error) {
    check_storage(error);
    std::vector<Remedy> remedies = remedies_of(error);
    Remedy plain = remedy_for("To ignore the split lists", folders.summary().options);
    plain.options["splits"] = "";
    for (Remedy& remedy : remedies) {
      remedy.options.insert(plain.options.begin(), plain.options.end());
    }
    remedies.insert(remedies.begin(), plain);
    throw Refusal(error.what(), remedies);
  }

  const Request* request_;
  std::vector<Candidate> candidates_;
};

}  // namespace

std::unique_ptr<Source> recognise(const Request& request) { return Recogniser(request).run(); }

}  // namespace dlcache
