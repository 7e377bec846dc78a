// The lossy codec: each chunk of an 8-bit image is one baseline JPEG file.
#include <algorithm>
#include <cstring>
#include <utility>

#include "codec/codec.hpp"
#include "codec/libjpeg.hpp"

namespace dlcache {
namespace {

/// Whether the header is that of this chunk, in a form that the format allows. The other forms make
/// libjpeg hold every coefficient of the image, or upsample from further away.
bool suits(jpeg_decompress_struct& info, std::span<const std::int64_t> shape) {
  if (std::cmp_not_equal(info.image_height, shape[0]) ||
      std::cmp_not_equal(info.image_width, shape[1]) || info.num_components != shape[2] ||
      info.data_precision != 8 || info.arith_code != FALSE ||
      jpeg_has_multiple_scans(&info) != FALSE ||
      (info.jpeg_color_space != JCS_YCbCr && info.jpeg_color_space != JCS_GRAYSCALE)) {
    return false;
  }
  for (int c = 0; c < info.num_components; ++c) {
    const jpeg_component_info& component = info.comp_info[c];
    const int most = c == 0 && info.num_components == 3 ? 2 : 1;
    if (component.h_samp_factor != component.v_samp_factor || component.h_samp_factor > most) {
      return false;
    }
  }
  return true;
}

/// Has libjpeg leave out the columns far from `wanted`. Returns the first that it will decode.
std::int64_t crop_columns(jpeg_decompress_struct& info, Slice wanted) {
  // libjpeg takes a crop's edges for the image's, and so would upsample their chroma from one side.
  // It also has another filter for the very narrowest images.
  constexpr std::int64_t kMargin = 2;
  constexpr std::int64_t kNarrowest = 8;
  const std::int64_t stop =
      std::min<std::int64_t>(std::max(wanted.stop + kMargin, kNarrowest), info.image_width);
  auto first = static_cast<JDIMENSION>(
      std::max<std::int64_t>(std::min(wanted.start - kMargin, stop - kNarrowest), 0));
  JDIMENSION count = static_cast<JDIMENSION>(stop) - first;
  jpeg_crop_scanline(&info, &first, &count);
  return first;
}

void copy_row(const JSAMPLE* from, std::int64_t channels, const DecodeRegion& region,
              std::byte* to) {
  const auto wanted = static_cast<std::size_t>(region.channels.size());
  if (region.channels.size() == channels && region.pixel_stride == channels) {
    std::memcpy(to, from, static_cast<std::size_t>(region.columns.size()) * wanted);
    return;
  }
  for (std::int64_t x = 0; x < region.columns.size(); ++x) {
    std::memcpy(to + (x * region.pixel_stride), from + (x * channels) + region.channels.start,
                wanted);
  }
}

void read_region(jpeg_decompress_struct& info, const DecodeRegion& region) {
  jpeg_start_decompress(&info);
  const std::int64_t channels = info.output_components;
  const std::int64_t margin = region.columns.start - crop_columns(info, region.columns);
  constexpr JDIMENSION kBand = 16;
  JSAMPARRAY band =
      info.mem->alloc_sarray(reinterpret_cast<j_common_ptr>(&info), JPOOL_IMAGE,
                             info.output_width * static_cast<JDIMENSION>(channels), kBand);
  jpeg_skip_scanlines(&info, static_cast<JDIMENSION>(region.rows.start));
  for (std::int64_t y = 0; y < region.rows.size();) {
    const JDIMENSION count = jpeg_read_scanlines(
        &info, band, std::min(kBand, static_cast<JDIMENSION>(region.rows.size() - y)));
    for (const JSAMPLE* row : std::span(band, count)) {
      copy_row(row + (margin * channels), channels, region, region.out + (y++ * region.row_stride));
    }
  }
}

void encode_jpeg(const ChunkLayout& layout, Bytes values, std::vector<std::byte>& out) {
  JpegWriter jpeg(out);
  jpeg_compress_struct& info = jpeg.info;
  info.image_height = static_cast<JDIMENSION>(layout.shape[0]);
  info.image_width = static_cast<JDIMENSION>(layout.shape[1]);
  info.input_components = static_cast<int>(layout.shape[2]);
  info.in_color_space = layout.shape[2] == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&info);
  jpeg_set_quality(&info, layout.quality, TRUE);
  info.optimize_coding = TRUE;
  jpeg_start_compress(&info, TRUE);
  const std::size_t stride = values.size() / info.image_height;
  while (info.next_scanline < info.image_height) {
    // libjpeg only reads the row.
    auto* row =
        reinterpret_cast<JSAMPLE*>(const_cast<std::byte*>(&values[info.next_scanline * stride]));
    jpeg_write_scanlines(&info, &row, 1);
  }
  jpeg_finish_compress(&info);
}

bool decode_jpeg_region(const ChunkLayout& layout, Bytes stored, const DecodeRegion& region) {
  try {
    // A reader that was kept would lend its last tables to a chunk that lacks its own.
    JpegReader jpeg(stored);
    jpeg_read_header(&jpeg.info, TRUE);
    if (!suits(jpeg.info, layout.shape)) {
      return false;
    }
    read_region(jpeg.info, region);
    return !jpeg.errors.ran_out;
  } catch (const Error&) {
    return false;
  }
}

bool decode_jpeg_chunk(const ChunkLayout& layout, Bytes stored, std::span<std::byte> values) {
  const auto shape = layout.shape;
  return shape.size() == 3 && std::ssize(values) == shape[0] * shape[1] * shape[2] &&
         decode_jpeg_region(layout, stored,
                            {{0, shape[0]},
                             {0, shape[1]},
                             {0, shape[2]},
                             values.data(),
                             shape[1] * shape[2],
                             shape[2]});
}

bool jpeg_holds(const Field& field) {
  return field.kind == Kind::image && field.dtype == DType::uint8 &&
         (field.shape[2] == 1 || field.shape[2] == 3);
}

}  // namespace

CodecType jpeg_codec() {
  return {.summary = "lossy, and about a tenth of the size",
          .encode = encode_jpeg,
          .decode = decode_jpeg_chunk,
          .decode_region = decode_jpeg_region,
          .holds = jpeg_holds,
          .holds_only = "uint8 images with 1 or 3 channels",
          .is_lossy = true};
}

}  // namespace dlcache
