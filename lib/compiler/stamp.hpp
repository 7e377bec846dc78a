// Telling whether a source file is the one that was read before. Any thread may call these.
#pragma once

#include "compiler/fingerprint.hpp"

namespace dlcache {

struct Stamp {
  /// Of the file's path, inode, size and times. None if it cannot be examined.
  Fingerprint value;
  /// Its last change is old enough that a further one would change its times. Until then, the
  /// stamp says nothing of the content.
  bool is_stable = false;
};

Stamp stamp_source(const std::string& file);

/// Of a file in a cache. It survives a rename, but not a copy or a write. None if it is missing.
Fingerprint stamp_shard(const Path& file);

/// The file from which an image or a mask was compiled.
struct Origin {
  /// Taken before the content was read.
  Stamp stamp;
  Fingerprint content;
  /// Of the content, and of all else that decides the stored value.
  Fingerprint product;
  /// The value came from a shard, and the file was not decoded.
  bool reused = false;

  /// Takes the stamp and the content from one open file, since its path may lead elsewhere at any
  /// moment. Throws Error as reading it for a decoder does.
  static Origin read(const std::string& file, const Tick& tick);

  /// After decoding. Throws Error if the decoder may have read other bytes than `content` is of.
  void check_unchanged(const std::string& file, const Tick& tick) const;
};

}  // namespace dlcache
