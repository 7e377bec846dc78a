// JpegReader and JpegWriter own libjpeg's decoder and encoder, and turn their errors into
// exceptions. Each object is used by one thread.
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

  /// This is true if the input ended without its end marker, and libjpeg made one up.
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
  /// The JPEG is appended to `out`, and is complete after `jpeg_finish_compress`.
  explicit JpegWriter(std::vector<std::byte>& out);

 private:
  jpeg_destination_mgr destination_ = {};
};

}  // namespace dlcache
