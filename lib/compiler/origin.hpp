// Identifies images and masks that an earlier build compiled. Any thread may call these.
#pragma once

#include "compiler/build_fingerprints.hpp"

namespace dlcache {

/// Identifies the file from which an image or a mask was compiled.
struct Origin {
  /// It was taken before the content was read.
  Stamp stamp;
  Fingerprint content;
  /// Covers the content and everything else that decides the stored value.
  Fingerprint product;
  /// Whether the value was taken from a shard, so that the file was not decoded.
  bool reused = false;

  /// Takes the stamp and the content from one open file, since its name may come to mean another at
  /// any moment. Throws Error as reading it for a decoder would.
  static Origin read(const SourceFile& file, const ByteReader& opened, const Heartbeat& heartbeat);

  /// Call this after decoding. It throws Error if the decoder may have read other bytes than those
  /// that `content` covers.
  void check_unchanged(const SourceFile& file, const Heartbeat& heartbeat) const;
};

}  // namespace dlcache
