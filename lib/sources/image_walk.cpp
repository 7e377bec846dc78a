#include "sources/image_walk.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "decode/decode.hpp"
#include "sources/paths.hpp"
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
bool is_sidecar(const Path& path) {
  const std::string extension = extension_of(path);
  return is_among(std::array{".ovr", ".msk", ".tfw", ".prj"}, extension) ||
         (extension == ".xml" && extension_of(path.stem()) == ".aux");
}

bool starts_like_image(const Path& path) {
  try {
    std::array<std::byte, kSignatureBytes> start = {};
    return looks_like_image(std::span(start).first(File::open_regular(path).read_at(0, start)));
  } catch (const Error&) {
    return false;  // Nothing suggests that it is an image.
  }
}

class Walker {
 public:
  Walker(Path root, const std::function<void(WalkEntry)>& visit,
         const std::function<void(const std::string&)>& visit_text)
      : root_(std::move(root)), visit_(&visit), visit_text_(&visit_text) {}

  void walk(const std::string& prefix) {
    const Path folder = root_ / prefix;
    struct stat status = {};
    ::stat(folder.c_str(), &status);  // If that fails, so does the listing.
    const auto [self, is_new] = open_.emplace(status.st_dev, status.st_ino);
    if (!is_new) {
      return;
    }
    std::error_code error;
    std::vector<std::string> texts;
    const std::vector<std::string> names = list(folder, texts, error);
    if (error && prefix.empty()) {
      fail("cannot list {}: {}", quote(root_.native()), error.message());
    }
    if (error) {
      (*visit_)({prefix, "the folder cannot be listed: " + error.message()});
    } else if (!is_cache_directory(folder)) {
      (*visit_)({prefix, {}});
      for (const std::string& name : texts) {
        (*visit_text_)(prefix + name);
      }
      for (const std::string& name : names) {
        name.ends_with('/') ? walk(prefix + name) : (*visit_)({prefix + name, {}});
      }
    }
    open_.erase(self);
  }

 private:
  /// Folders, with a slash so that they sort as their keys do, and images.
  std::vector<std::string> list(const Path& folder, std::vector<std::string>& texts,
                                std::error_code& error) const {
    std::vector<std::string> names;
    for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator();
         entry.increment(error)) {
      std::string name = entry->path().filename();
      std::error_code broken;
      if (name.starts_with('.') || is_among(kLitter, name) ||
          (is_sidecar(entry->path()) && !entry->is_directory(broken))) {
        continue;
      }
      const std::string extension = extension_of(entry->path());
      const bool image = is_among(kImageExtensions, extension);
      const bool unknown = !image && !is_among(kOtherExtensions, extension);
      // A dangling link may have stood for a folder, whose loss would shift the labels.
      if (entry->is_directory(broken) || (broken && unknown)) {
        names.push_back(name + "/");
      } else if (image ||
                 (unknown && entry->is_regular_file(broken) && starts_like_image(entry->path()))) {
        names.push_back(std::move(name));
      } else if (!unknown && *visit_text_) {
        texts.push_back(std::move(name));
      }
    }
    std::ranges::sort(names);
    return names;
  }

  Path root_;
  const std::function<void(WalkEntry)>* visit_;
  const std::function<void(const std::string&)>* visit_text_;
  std::set<std::pair<dev_t, ino_t>> open_;
};

}  // namespace

void walk_images(const Path& root, const std::function<void(WalkEntry)>& visit,
                 const std::function<void(const std::string&)>& visit_text) {
  Walker(root, visit, visit_text).walk("");
}

bool has_image_extension(const Path& path) {
  return is_among(kImageExtensions, extension_of(path));
}

}  // namespace dlcache
