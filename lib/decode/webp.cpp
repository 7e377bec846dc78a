#include <webp/decode.h>
#include <webp/demux.h>

#include <array>
#include <memory>

#include "base/errors.hpp"
#include "decode/decoders.hpp"

namespace dlcache {
namespace {

int find_webp_orientation(const WebPData& data) {
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> demuxer(WebPDemux(&data),
                                                                         WebPDemuxDelete);
  if (!demuxer) {
    fail("the WebP is truncated or damaged");  // Perhaps only its orientation is lost.
  }
  WebPChunkIterator exif;
  if (WebPDemuxGetChunk(demuxer.get(), "EXIF", 1, &exif) == 0) {
    return 1;
  }
  const WebPData chunk = exif.chunk;
  WebPDemuxReleaseChunkIterator(&exif);
  return exif_orientation(std::as_bytes(std::span(chunk.bytes, chunk.size)));
}

bool decode_first_frame(const WebPData& data, cv::Mat& pixels) {
  const std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  std::uint8_t* canvas = nullptr;
  int timestamp = 0;
  if (!decoder || WebPAnimDecoderGetNext(decoder.get(), &canvas, &timestamp) == 0) {
    return false;
  }
  const cv::Mat rgba(pixels.size(), CV_8UC4, canvas);
  const std::array pairs = {0, 0, 1, 1, 2, 2, 3, 3};
  cv::mixChannels(&rgba, 1, &pixels, 1, pairs.data(), static_cast<std::size_t>(pixels.channels()));
  return true;
}

bool decode_still(const WebPData& data, cv::Mat& pixels) {
  const auto decode = pixels.channels() == 4 ? WebPDecodeRGBAInto : WebPDecodeRGBInto;
  return decode(data.bytes, data.size, pixels.data, pixels.total() * pixels.elemSize(),
                static_cast<int>(pixels.step[0])) != nullptr;
}

}  // namespace

DecodedImage decode_webp(Bytes file, const OnHeader& on_header) {
  const WebPData data{reinterpret_cast<const std::uint8_t*>(file.data()), file.size()};
  WebPBitstreamFeatures features;
  if (WebPGetFeatures(data.bytes, data.size, &features) != VP8_STATUS_OK) {
    fail("the WebP's header is truncated or damaged");
  }
  DecodedImage image;
  image.header = {
      {features.width, features.height},
      features.has_alpha != 0 ? CV_8UC4 : CV_8UC3,
      find_webp_orientation(data),
  };
  on_header(image.header);
  image.pixels.create(image.header.size, image.header.type);
  if (!(features.has_animation != 0 ? decode_first_frame : decode_still)(data, image.pixels)) {
    fail("the WebP is truncated or damaged");
  }
  return image;
}

}  // namespace dlcache
