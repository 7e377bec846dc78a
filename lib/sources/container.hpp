// Where the images and masks of a source are kept. The compiler reads them only through this, and
// never takes an item's name for a path.
#pragma once

#include <memory>

#include "base/file.hpp"
#include "sources/fingerprint.hpp"

namespace dlcache {

/// Tells whether a file has changed, without reading it.
struct Stamp {
  /// For a local file, this covers its path, inode, size and times. It is zero if the file cannot
  /// be examined.
  Fingerprint value;
  /// Whether any later change of the content will change `value`. That is not so for a file that
  /// was written within the last tick of its filesystem's clock.
  bool is_stable = false;
};

/// Any threads may use a container at once.
class Container {
 public:
  Container() = default;
  Container(const Container&) = delete;
  Container& operator=(const Container&) = delete;
  virtual ~Container() = default;

  /// Throws Error if the file cannot be read.
  [[nodiscard]] virtual std::shared_ptr<const ByteReader> open(const std::string& name) const = 0;
  /// If `opened` is not null, it is what `open(name)` returned, and the stamp is of those very
  /// bytes, even if the name has come to mean another file since.
  [[nodiscard]] virtual Stamp stamp(const std::string& name, const ByteReader* opened) const = 0;
};

/// Returns the container whose names are paths on this machine, or in a mounted archive.
const Container& local_files();

/// Returns the stamp of a file on the disk. If it is `opened`, the stamp is of that very file.
Stamp stamp_file(const std::string& path, const File* opened = nullptr);

/// Returns the stamp of a file in a cache, or zero if it is missing. It survives a rename, but not
/// a copy or a write.
Fingerprint stamp_shard(const Path& file);

/// An image or a mask of a source. Its container must outlive it.
struct SourceFile {
  const Container* container = nullptr;
  std::string name;

  [[nodiscard]] std::shared_ptr<const ByteReader> open() const { return container->open(name); }
  [[nodiscard]] Stamp stamp(const ByteReader* opened = nullptr) const {
    return container->stamp(name, opened);
  }
};

}  // namespace dlcache
