#include <algorithm>
#include <vector>

#include "base/errors.hpp"
#include "codec/libjpeg.hpp"
#include "decode/decoders.hpp"

namespace dlcache {
namespace {

/// Encoders write about ten. Each costs a pass over the image, however few bytes it has.
constexpr int kMaxScans = 500;

void check_scans(j_common_ptr common) {
  if (reinterpret_cast<j_decompress_ptr>(common)->input_scan_number > kMaxScans) {
    fail("the JPEG has more than {} scans", kMaxScans);
  }
}

int find_orientation(const jpeg_decompress_struct& info) {
  for (const auto* marker = info.marker_list; marker != nullptr; marker = marker->next) {
    const Bytes block = std::as_bytes(std::span(marker->data, marker->data_length));
    if (text_of(block).starts_with(kExifPrefix)) {
      return exif_orientation(block);
    }
  }
  return 1;
}

/// For a file without its end marker. A cut inside a Huffman scan has been reported already, so
/// this looks for scans that never came. An arithmetic decoder cannot tell a cut from the end.
bool has_every_scan(const jpeg_decompress_struct& info) {
  for (int c = 0; c < info.num_components; ++c) {
    if (info.comp_info[c].quant_table == nullptr ||
        (info.coef_bits != nullptr &&
         std::ranges::any_of(info.coef_bits[c], [](int missing) { return missing != 0; }))) {
      return false;
    }
  }
  return info.arith_code == FALSE;
}

/// JPEG files hold their inks inverted. The rounding is Pillow's.
cv::Mat inks_to_rgb(const cv::Mat& inks) {
  std::vector<cv::Mat> planes;
  cv::split(inks, planes);
  const cv::Mat white = planes.back();
  planes.pop_back();
  for (cv::Mat& plane : planes) {
    cv::multiply(plane, white, plane, 1.0 / 255);
  }
  cv::Mat rgb;
  cv::merge(planes, rgb);
  return rgb;
}

}  // namespace

DecodedImage decode_jpeg(Bytes file, const OnHeader& on_header) {
  jpeg_progress_mgr monitor = {};
  monitor.progress_monitor = check_scans;
  JpegReader jpeg(file);
  jpeg_decompress_struct& info = jpeg.info;
  info.progress = &monitor;
  jpeg_save_markers(&info, JPEG_APP0 + 1, 0xffff);
  jpeg_read_header(&info, TRUE);
  if (info.data_precision != 8 || info.out_color_space == JCS_UNKNOWN) {
    fail("dlcache cannot read a {}-bit JPEG with {}. Convert it to PNG", info.data_precision,
         counted(info.num_components, "component"));
  }
  DecodedImage image;
  image.header = {
      {static_cast<int>(info.image_width), static_cast<int>(info.image_height)},
      info.num_components == 1 ? CV_8UC1 : CV_8UC3,
      find_orientation(info),
  };
  const int allowed = on_header(image.header);
  while (image.reduction < 8 && image.reduction * 2 <= allowed) {
    image.reduction *= 2;
  }
  info.scale_num = 1;
  info.scale_denom = static_cast<unsigned>(image.reduction);
  jpeg_start_decompress(&info);

  cv::Mat pixels(static_cast<int>(info.output_height), static_cast<int>(info.output_width),
                 CV_8UC(info.output_components));
  std::vector<JSAMPROW> rows(info.output_height);
  for (int y = 0; y < pixels.rows; ++y) {
    rows[static_cast<std::size_t>(y)] = pixels.ptr(y);
  }
  while (info.output_scanline < info.output_height) {
    jpeg_read_scanlines(&info, &rows[info.output_scanline],
                        info.output_height - info.output_scanline);
  }
  if (jpeg.errors.ran_out && !has_every_scan(info)) {
    fail("the JPEG is truncated");
  }
  image.pixels = pixels.channels() == 4 ? inks_to_rgb(pixels) : pixels;
  return image;
}

}  // namespace dlcache
