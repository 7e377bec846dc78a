// libjpeg's error handler must not return. It throws here: on Linux, C frames can be unwound.
#include "codec/libjpeg.hpp"

#include <jerror.h>

#include <array>

#include "base/errors.hpp"

namespace dlcache {
namespace {

[[noreturn]] void on_error(j_common_ptr common) {
  if (static_cast<JpegErrors*>(common->err)->ran_out) {
    fail("the JPEG is truncated");
  }
  std::array<char, JMSG_LENGTH_MAX> message = {};
  common->err->format_message(common, message.data());
  fail("the JPEG cannot be {}: {}", common->is_decompressor == FALSE ? "encoded" : "decoded",
       message.data());
}

/// All warnings have one severity, whether or not pixels were lost.
void on_message(j_common_ptr common, int level) {
  const int code = common->err->msg_code;
  if (code == JWRN_JPEG_EOF) {
    static_cast<JpegErrors*>(common->err)->ran_out = true;
  } else if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR &&
             code != JWRN_ADOBE_XFORM && code != JWRN_NOT_SEQUENTIAL) {
    on_error(common);
  }
}

std::vector<std::byte>& output_of(j_compress_ptr info) {
  return *static_cast<std::vector<std::byte>*>(info->client_data);
}

void add_room(j_compress_ptr info) {
  constexpr std::size_t kStep = std::size_t{16} << 10U;
  std::vector<std::byte>& out = output_of(info);
  out.resize(out.size() + kStep);
  info->dest->next_output_byte = reinterpret_cast<JOCTET*>(&out[out.size() - kStep]);
  info->dest->free_in_buffer = kStep;
}

}  // namespace

JpegErrors::JpegErrors() : jpeg_error_mgr() {
  jpeg_std_error(this);
  error_exit = on_error;
  emit_message = on_message;
}

JpegReader::JpegReader(Bytes file) {
  jpeg_create_decompress(&info);
  jpeg_mem_src(&info, reinterpret_cast<const unsigned char*>(file.data()), file.size());
}

JpegWriter::JpegWriter(std::vector<std::byte>& out) {
  jpeg_create_compress(&info);
  info.client_data = &out;
  info.dest = &destination_;
  destination_.init_destination = add_room;
  destination_.empty_output_buffer = [](j_compress_ptr full) -> boolean {
    add_room(full);
    return TRUE;
  };
  destination_.term_destination = [](j_compress_ptr done) {
    output_of(done).resize(output_of(done).size() - done->dest->free_in_buffer);
  };
}

}  // namespace dlcache
