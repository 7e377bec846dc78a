// libjpeg's two objects, with their errors turned into exceptions. One thread uses each.
#pragma once

#include <cstdio>
#include <vector>

// This needs <cstdio> first.
#include <jpeglib.h>

#include "base/checksum.hpp"

namespace dlcache {

/// Makes libjpeg's functions throw Error, also for a warning which means that pixels were lost.
struct JpegErrors : jpeg_error_mgr {
  JpegErrors();

  /// The input ended without its end marker, and libjpeg made one up.
  bool ran_out = false;
};

/// Owns a `jpeg_decompress_struct` or a `jpeg_compress_struct`.
template <typename Info>
struct JpegObject {
  JpegObject() { info.err = &errors; }
  JpegObject(const JpegObject&) = delete;
  JpegObject& operator=(const JpegObject&) = delete;
  ~JpegObject() { jpeg_destroy(reinterpret_cast<j_common_ptr>(&info)); }

  JpegErrors errors;
  Info info = {};
};

struct JpegReader : JpegObject<jpeg_decompress_struct> {
  /// `file` must outlive the reader.
  explicit JpegReader(Bytes file);
};

class JpegWriter : public JpegObject<jpeg_compress_struct> {
 public:
  /// The file is appended to `out`, and is whole after `jpeg_finish_compress`.
  explicit JpegWriter(std::vector<std::byte>& out);

 private:
  jpeg_destination_mgr destination_ = {};
};

}  // namespace dlcache
