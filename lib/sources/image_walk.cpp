#include "sources/image_walk.hpp"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <set>
#include <vector>

#include "decode/decode.hpp"
#include "sources/archives/mounts.hpp"
#include "sources/paths.hpp"
#include "sources/skipping.hpp"
#include "sources/text_order.hpp"
#include "store/manifest.hpp"

namespace dlcache {
namespace fs = std::filesystem;
namespace {

constexpr std::array kLitter = {
    "__MACOSX", "__pycache__", "@eaDir", "lost+found", "$RECYCLE.BIN", "System Volume Information",
};

constexpr std::array kImageExtensions = {
    ".jpg", ".jpeg", ".jpe",  ".jfif", ".mpo", ".png", ".webp", ".bmp", ".dib", ".tif", ".tiff",
    ".gif", ".heic", ".heif", ".avif", ".jxl", ".jp2", ".ppm",  ".pgm", ".pbm", ".pnm", ".pfm",
    ".tga", ".exr",  ".hdr",  ".dcm",  ".dng", ".cr2", ".cr3",  ".nef", ".arw",
};

/// Not worth opening, though a dataset may have one beside each image.
constexpr std::array kOtherExtensions = {".txt", ".json", ".xml", ".csv", ".npy",
                                         ".md",  ".yaml", ".yml", ".tsv", ".jsonl"};

/// GDAL's overviews and validity masks are TIFFs, and its statistics are no annotations.
bool is_sidecar(std::string_view name, std::string_view extension) {
  constexpr std::array<std::string_view, 4> kSidecars = {".ovr", ".msk", ".tfw", ".prj"};
  return is_among(kSidecars, extension) ||
         (extension == ".xml" && extension_of(Path(name).stem()) == ".aux");
}

bool starts_like_image(const Path& path) {
  try {
    return looks_like_image(bytes_of(read_signature(*open_source_file(path))));
  } catch (const Error& error) {
    check_storage(error);
    return false;  // Nothing suggests that it is an image.
  }
}

struct CloseFolder {
  void operator()(DIR* listing) const { ::closedir(listing); }
};

class Walker {
 public:
  Walker(Path root, const std::function<void(WalkEntry)>& visit,
         const std::function<void(const std::string&)>& visit_other)
      : root_(std::move(root)), visit_(&visit), visit_other_(&visit_other) {}

  void walk(const std::string& prefix) {
    const Path folder = root_ / prefix;
    const Location place = locate(folder);
    struct stat status = {};
    if (place.path.empty()) {
      status.st_ino = reinterpret_cast<std::uintptr_t>(place.folder);  // An archive has no loops.
    } else if (::stat(place.path.c_str(), &status) != 0) {
      // For any other cause, the listing fails too.
      check_storage({errno, std::generic_category()}, folder);
    }
    const auto [self, is_new] = open_.emplace(status.st_dev, status.st_ino);
    if (!is_new) {
      return;
    }
    std::error_code error;
    std::vector<std::string> others;
    const std::vector<std::string> names = list(folder, place, others, error);
    check_storage(error, folder);
    if (error && prefix.empty()) {
      fail("cannot list {}: {}", quote(root_.native()), error.message());
    }
    if (error) {
      (*visit_)({prefix, "the folder cannot be listed: " + error.message()});
    } else if (!is_cache(folder, place)) {
      if (!prefix.empty()) {
        (*visit_)({prefix, {}});
      }
      for (const std::string& name : others) {
        (*visit_other_)(prefix + name);
      }
      for (const std::string& name : names) {
        name.ends_with('/') ? walk(prefix + name) : (*visit_)({prefix + name, {}});
      }
    }
    open_.erase(self);
  }

 private:
  static bool is_cache(const Path& folder, const Location& place) {
    return place.path.empty() ? place.folder->files.contains(kLockName)
                              : is_cache_directory(folder);
  }

  /// Folders, with a slash so that they sort as their keys do, and images.
  std::vector<std::string> list(const Path& folder, const Location& place,
                                std::vector<std::string>& others, std::error_code& error) const {
    std::vector<std::string> names;
    if (place.folder != nullptr) {
      for (const auto& [name, file] : place.folder->files) {
        const auto kind =
            file.archive != nullptr ? fs::file_type::regular : fs::file_type::not_found;
        sort_entry(folder, name, file.is_folder ? fs::file_type::directory : kind, names, others);
      }
    } else if (place.path.empty()) {
      error = std::make_error_code(std::errc::no_such_file_or_directory);
    }
    if (!place.path.empty()) {
      error = list_on_disk(place.path, names, others);
    }
    std::ranges::sort(names);
    return names;
  }

  std::error_code list_on_disk(const Path& folder, std::vector<std::string>& names,
                               std::vector<std::string>& others) const {
    // std::filesystem would parse each whole path, which slows the rebuild of an unchanged source.
    const std::unique_ptr<DIR, CloseFolder> listing(::opendir(folder.c_str()));
    const auto next = [&] {
      errno = 0;
      return ::readdir(listing.get());  // NOLINT(concurrency-mt-unsafe): the listing is our own.
    };
    while (const dirent* entry = listing ? next() : nullptr) {
      std::string name = entry->d_name;
      if (is_litter(name)) {
        continue;
      }
      std::error_code broken;
      const fs::file_type type = entry->d_type == DT_REG ? fs::file_type::regular
                                                         : fs::status(folder / name, broken).type();
      if (broken) {
        check_storage(broken, folder / name);
      }
      sort_entry(folder, std::move(name), broken ? fs::file_type::not_found : type, names, others);
    }
    return {errno, std::generic_category()};
  }

  void sort_entry(const Path& folder, std::string name, fs::file_type type,
                  std::vector<std::string>& names, std::vector<std::string>& others) const {
    const std::string extension = lower_case(name.substr(std::min(name.rfind('.'), name.size())));
    if (type != fs::file_type::directory && is_sidecar(name, extension)) {
      return;
    }
    const bool image = is_among(kImageExtensions, extension);
    const bool unknown = !image && !is_among(kOtherExtensions, extension);
    // A dangling link may have stood for a folder, whose loss would shift the labels.
    if (type == fs::file_type::directory || (type == fs::file_type::not_found && unknown)) {
      names.push_back(name + "/");
    } else if (image ||
               (unknown && type == fs::file_type::regular && starts_like_image(folder / name))) {
      names.push_back(std::move(name));
    } else if (*visit_other_) {
      others.push_back(std::move(name));
    }
  }

  Path root_;
  const std::function<void(WalkEntry)>* visit_;
  const std::function<void(const std::string&)>* visit_other_;
  std::set<std::pair<dev_t, ino_t>> open_;
};

}  // namespace

void walk_images(const Path& root, const std::function<void(WalkEntry)>& visit,
                 const std::function<void(const std::string&)>& visit_other) {
  Walker(root, visit, visit_other).walk("");
}

bool is_litter(std::string_view name) { return name.starts_with('.') || is_among(kLitter, name); }

bool has_image_extension(const Path& path) { return is_image_extension(path.extension().native()); }

bool is_image_extension(std::string_view extension) {
  return is_among(kImageExtensions, lower_case(std::string(extension)));
}

}  // namespace dlcache
