#include "sources/layouts/label_paths.hpp"

#include "sources/folder_names.hpp"
#include "sources/paths.hpp"
#include "sources/splits.hpp"

namespace dlcache {

std::string split_of_folder(const Path& path, const Path& top) {
  std::optional<std::string> exact;
  std::optional<std::string> worded;
  // Of a folder that lies elsewhere, only the last two names count.
  const bool near = top.empty() || is_inside(path, top);
  for (const Path& part : path.lexically_relative(near ? top : folder_of(folder_of(path)))) {
    exact = usual_split(part) ? usual_split(part) : exact;
    worded = split_in_name(part) ? split_in_name(part) : worded;
    worded = any_split(part) ? any_split(part) : worded;
  }
  return exact.value_or(worded.value_or(""));
}

SampleSplits::SampleSplits(const Request& request) : dataset_(request.dataset()) {
  const Folder* folder = &request.contents();
  for (auto inner = folder->folders_with_images();
       inner.size() == 1 && folder->images.empty() && !plain_split(inner[0]->name);
       inner = folder->folders_with_images()) {
    folder = inner[0];
  }
  wrapper_ = folder->path;
}

std::string SampleSplits::of(const Path& image, const Path& labels) const {
  for (const Path* file : {&image, &labels}) {
    const Path& top = is_inside(*file, wrapper_) ? wrapper_ : dataset_;
    if (std::string split = file->empty() ? "" : split_of_folder(folder_of(*file), top);
        !split.empty()) {
      return split;
    }
  }
  return "train";
}

Path dataset_of(Path folder, const Path& root) {
  const auto is_part = [](const std::string& name) {
    return split_in_name(name) || names_a_label_folder(name) || names_an_image_folder(name);
  };
  while (folder != root && is_part(folder.filename())) {
    folder = folder.parent_path();
  }
  return folder;
}

Path distinct_folder(const Path& file, const Path& other) {
  const Path own = file.parent_path();
  const Path others = other.parent_path();
  const auto last = std::ranges::mismatch(own, others).in1;
  Path folder;
  std::for_each(own.begin(), last == own.end() ? last : std::next(last),
                [&](const Path& part) { folder /= part; });
  return folder;
}

std::string shown_path(const Request& request, const Path& path) {
  return is_inside(path, request.path) && path != request.path
             ? path.lexically_relative(request.path)
             : path;
}

Remedy only_labels(const Request& request, const Path& labels) {
  return {"To read only " + quote(shown_path(request, labels)), {{"labels", labels}}};
}

void fail_for_datasets(const Request& request, const std::set<Path>& datasets,
                       std::vector<Remedy> remedies) {
  std::vector<std::string> names;
  for (const Path& dataset : datasets) {
    names.push_back(shown_path(request, dataset));
    if (remedies.size() < kMaxChoices) {
      remedies.push_back({"To read only " + quote(names.back()), {{"source", dataset}}});
    }
  }
  fail_with(remedies, "{} contains several datasets: {}", quote(request.dataset().native()),
            quote_all(names, kMaxChoices));
}

void fail_for_two_label_files(const Request& request, const Path& one, const Path& other) {
  std::vector<Remedy> remedies;
  for (const auto& [own, theirs] : {std::pair(other, one), std::pair(one, other)}) {
    // A folder that holds both would be refused again.
    if (const Path folder = distinct_folder(own, theirs); !is_inside(theirs, folder)) {
      remedies.push_back(only_labels(request, folder));
    }
  }
  fail_with(remedies, "two folders contain labels for the same images, such as {} and {}",
            quote(one.native()), quote(other.native()));
}

void leave_out_shapes(const Request& request, std::span<const std::string> places,
                      Listing& listing) {
  if (places.empty()) {
    return;
  }
  const std::string problem = fmt::format("{} that dlcache cannot store, such as {}",
                                          counted(places.size(), "shape"), places[0]);
  if (!request.options.format) {
    const std::string format(listing.summary().format);
    fail_with({{"To skip those shapes and read the rest", {{"format", format}}}},
              "the labels contain {}", problem);
  }
  listing.summary().notices.push_back("skipped " + problem);
}

}  // namespace dlcache
