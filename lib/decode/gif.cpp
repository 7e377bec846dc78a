// The first frame of a GIF, through giflib.
#include <gif_lib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "base/errors.hpp"
#include "decode/decoders.hpp"

namespace dlcache {
namespace {

constexpr std::size_t kMaxColors = 256;

struct CloseGif {
  void operator()(GifFileType* gif) const { DGifCloseFile(gif, nullptr); }
};

/// Opening one reads up to the pixels of the first frame.
class GifReader {
 public:
  explicit GifReader(Bytes file) : rest_(file) {
    int error = 0;
    gif_.reset(DGifOpen(this, read, &error));
    if (!gif_) {
      report(error);
    }
    for (GifRecordType type = UNDEFINED_RECORD_TYPE; type != IMAGE_DESC_RECORD_TYPE;) {
      // Browsers and Pillow pass over stray bytes between blocks.
      if (DGifGetRecordType(gif_.get(), &type) == GIF_ERROR && truncated_) {
        report(gif_->Error);
      }
      if (type == EXTENSION_RECORD_TYPE) {
        read_extension();
      } else if (type == TERMINATE_RECORD_TYPE) {
        fail("the GIF has no frame");
      }
    }
    check(DGifGetImageDesc(gif_.get()));
    if (frame().empty()) {
      fail("the GIF's first frame has no pixels");
    }
  }
  GifReader(const GifReader&) = delete;
  GifReader& operator=(const GifReader&) = delete;
  ~GifReader() = default;

  /// The screen, enlarged to hold a frame that passes its edge.
  [[nodiscard]] cv::Size size() const {
    return {std::max(gif_->SWidth, frame().br().x), std::max(gif_->SHeight, frame().br().y)};
  }

  /// The index that is transparent, or -1.
  [[nodiscard]] int transparent() const { return transparent_; }

  [[nodiscard]] std::vector<cv::Vec3b> palette() const {
    std::vector<cv::Vec3b> colors;
    const ColorMapObject* map =
        gif_->Image.ColorMap != nullptr ? gif_->Image.ColorMap : gif_->SColorMap;
    for (int i = 0; map != nullptr && i < map->ColorCount; ++i) {
      colors.emplace_back(map->Colors[i].Red, map->Colors[i].Green, map->Colors[i].Blue);
    }
    return colors;
  }

  /// Around a frame that is smaller than the screen lies the transparent index, or else 0.
  cv::Mat read_indices() {
    struct Pass {
      int first;
      int step;
    };
    static constexpr std::array kInterlaced = {Pass{0, 8}, Pass{4, 8}, Pass{2, 4}, Pass{1, 2}};
    static constexpr std::array kInOrder = {Pass{0, 1}};
    cv::Mat screen(size(), CV_8U, cv::Scalar(std::max(transparent_, 0)));
    cv::Mat rows = screen(frame());
    for (const Pass pass : gif_->Image.Interlace ? std::span<const Pass>(kInterlaced) : kInOrder) {
      for (int y = pass.first; y < rows.rows; y += pass.step) {
        check(DGifGetLine(gif_.get(), rows.ptr(y), rows.cols));
      }
    }
    return screen;
  }

 private:
  static int read(GifFileType* gif, GifByteType* out, int size) {
    GifReader& reader = *static_cast<GifReader*>(gif->UserData);
    const auto count = static_cast<std::size_t>(size);
    if (count > reader.rest_.size()) {
      reader.truncated_ = true;
      return 0;
    }
    std::memcpy(out, reader.rest_.data(), count);
    reader.rest_ = reader.rest_.subspan(count);
    return size;
  }

  [[nodiscard]] cv::Rect frame() const {
    return {gif_->Image.Left, gif_->Image.Top, gif_->Image.Width, gif_->Image.Height};
  }

  void read_extension() {
    int code = 0;
    GifByteType* block = nullptr;
    check(DGifGetExtension(gif_.get(), &code, &block));
    if (GraphicsControlBlock control; code == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
                                      DGifExtensionToGCB(block[0], &block[1], &control) == GIF_OK) {
      transparent_ = control.TransparentColor;
    }
    while (block != nullptr) {
      check(DGifGetExtensionNext(gif_.get(), &block));
    }
  }

  void check(int status) const {
    if (status == GIF_ERROR) {
      report(gif_->Error);
    }
  }

  [[noreturn]] void report(int error) const {
    if (truncated_) {
      fail("the GIF is truncated");
    }
    const char* message = GifErrorString(error);
    fail("the GIF cannot be decoded: {}", message != nullptr ? message : "it is damaged");
  }

  Bytes rest_;
  bool truncated_ = false;
  int transparent_ = NO_TRANSPARENT_COLOR;
  std::unique_ptr<GifFileType, CloseGif> gif_;
};

/// The RGBA of every index. As in Pillow, one that the palette lacks is black, unless the palette
/// is absent or only counts up through the greys.
std::array<cv::Vec4b, kMaxColors> colors_of(const GifReader& reader) {
  const std::vector<cv::Vec3b> palette = reader.palette();
  const auto grey = [](std::size_t i) { return cv::Vec3b::all(static_cast<std::uint8_t>(i)); };
  std::array<cv::Vec4b, kMaxColors> colors;
  bool counts_up = true;
  for (std::size_t i = 0; i < kMaxColors; ++i) {
    const cv::Vec3b color = i < palette.size() ? palette[i] : grey(counts_up ? i : 0);
    counts_up = counts_up && color == grey(i);
    const std::uint8_t alpha = std::cmp_equal(i, reader.transparent()) ? 0 : 255;
    colors[i] = {color[0], color[1], color[2], alpha};
  }
  return colors;
}

}  // namespace

DecodedImage decode_gif(Bytes file, const OnHeader& on_header) {
  GifReader reader(file);
  DecodedImage image;
  image.header = {reader.size(), reader.transparent() >= 0 ? CV_8UC4 : CV_8UC3};
  on_header(image.header);
  const cv::Mat indices = reader.read_indices();
  const auto colors = colors_of(reader);
  image.pixels.create(image.header.size, image.header.type);
  const std::size_t channels = image.pixels.elemSize();
  std::uint8_t* out = image.pixels.data;
  for (const std::uint8_t index : std::span(indices.data, indices.total())) {
    out = std::copy_n(&colors[index][0], channels, out);
  }
  return image;
}

DecodedImage decode_gif_indices(Bytes file, const OnHeader& on_header) {
  GifReader reader(file);
  const ImageHeader header = {reader.size(), CV_8U};
  on_header(header);
  return {header, reader.read_indices()};
}

std::vector<cv::Vec3b> read_gif_palette(Bytes file) { return GifReader(file).palette(); }

}  // namespace dlcache
