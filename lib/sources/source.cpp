#include "sources/source.hpp"

#include "sources/archives/mounts.hpp"
#include "sources/archives/unpacking.hpp"
#include "sources/container_choice.hpp"
#include "sources/file_pattern.hpp"
#include "sources/layout_table.hpp"
#include "sources/paths.hpp"
#include "sources/recognition.hpp"
#include "sources/records/python_source.hpp"
#include "sources/remedy_trials.hpp"

namespace dlcache {
namespace {

/// "." and ".." are resolved as the system does, but a link keeps its name unless ".." follows it.
Path absolute_path(const Path& path) {
  Path plain;
  for (const Path& part : std::filesystem::absolute(path)) {
    if (part == "..") {
      plain = (locate(plain).path.empty() ? plain : std::filesystem::weakly_canonical(plain))
                  .parent_path();
    } else if (part != "." && !part.empty()) {
      plain /= part;
    }
  }
  return plain;
}

void check_folder(const std::optional<Path>& path, const char* flag) {
  if (path && !is_folder(FilePattern(*path).folder())) {
    fail("{} must be a folder or a pattern inside a folder, but {} is not a folder", flag,
         quote(FilePattern(*path).folder().native()));
  }
}

/// Some options belong to one layout.
std::optional<std::string> implied_format(const SourceOptions& options) {
  if (options.depth || options.targets) {
    return kPairsFormat;
  }
  if (options.masks) {
    return "masks";
  }
  if (options.path_column || options.label_column || options.split_column ||
      options.label_separator || options.label_type) {
    return "csv";
  }
  return std::nullopt;
}

std::unique_ptr<Source> open_request(Request request) {
  if (!request.options.format) {
    request.options.format = implied_format(request.options);
  }
  return request.options.format ? read_with_format(std::move(request)) : recognise(request);
}

}  // namespace

SourceOptions with_absolute_paths(SourceOptions options, const Path& source) {
  const Path folder = is_folder(source) ? absolute_path(source) : folder_of(absolute_path(source));
  Remedy outside{"To use the path relative to the working directory", {}};
  Remedy inside{"To use the path relative to " + quote(folder.native()), {}};
  std::string doubt;
  for (const auto& [name, member] : kPathOptions) {
    std::optional<Path>& path = options.*member;
    if (!path || (member == &SourceOptions::mask_colors && *path == kAutoColors)) {
      continue;
    }
    const Path start = FilePattern(*path).folder();
    const bool here = !start.empty() && may_exist(start);
    const bool there = start.empty() || may_exist(folder / start);
    const Path in_source = absolute_path(folder / *path);
    std::error_code error;
    // A path such as "./images" says that it starts at the working folder.
    const bool unclear = here && there && *start.begin() != "." && *start.begin() != ".." &&
                         !std::filesystem::equivalent(start, folder / start, error) && !error;
    path = there && !here ? in_source : absolute_path(*path);
    outside.options[name] = *path;
    inside.options[name] = unclear ? in_source : *path;
    if (unclear) {
      doubt = fmt::format("{} could be {} or {}", quote(start.native()),
                          quote(absolute_path(start).native()), quote((folder / start).native()));
    }
  }
  if (!doubt.empty()) {
    throw Refusal(doubt, {outside, inside});
  }
  return options;
}

std::unique_ptr<Source> open_source(const Path& path, const SourceOptions& options,
                                    const Heartbeat& heartbeat) {
  if (is_python_object(options)) {
    check_options(kPythonFormat, options);
    return open_python_source(path, {}, {}, options, heartbeat);
  }
  unmount_all();
  std::error_code error;
  static_cast<void>(std::filesystem::is_directory(path, error));
  if (error && (may_exist(path) || !may_be_source(path))) {
    fail("cannot read images from {}: {}", quote(path.native()), error.message());
  }
  Inventory inventory(heartbeat);
  OpenedContainer container = open_container(absolute_path(path), options, inventory, heartbeat);
  if (container.records) {
    return std::move(container.records);
  }
  if (!may_exist(container.path)) {
    fail("cannot read images from {}: the archive contains nothing with that name",
         quote(path.native()));
  }
  Request request{
      container.path, {}, with_absolute_paths(options, container.path), heartbeat, &inventory};
  for (const auto& [name, member] : kPathOptions) {
    if (std::optional<Path>& given = request.options.*member) {
      given = through_archive(*given, heartbeat);
    }
  }
  check_folder(request.options.images, "--images");
  check_folder(request.options.masks, "--masks");
  check_folder(request.options.depth, "--depth");
  check_folder(request.options.targets, "--targets");
  if (const std::optional<Path>& splits = request.options.splits; splits && !is_file(*splits)) {
    check_folder(splits, "--splits");
  }
  if (const std::optional<Path>& labels = request.options.labels; labels && !may_exist(*labels)) {
    fail("the path {}, which was passed as --labels, does not exist", quote(labels->native()));
  }
  try {
    auto source = open_request(request);
    source->summary().description += container.remark;
    return source;
  } catch (const Refusal& refusal) {
    throw Refusal(refusal.what(), follow_remedies(refusal.remedies(), request, open_request));
  }
}

}  // namespace dlcache
