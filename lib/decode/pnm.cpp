// PBM, PGM and PPM, both plain (P1 to P3) and raw (P4 to P6). libnetpbm cannot serve a threaded
// program: on a bad file it exits, or jumps to one place that the whole process shares.
#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "base/arrays.hpp"
#include "base/errors.hpp"
#include "decode/decoders.hpp"

namespace dlcache {
namespace {

constexpr int kMaxLevel = 65535;

bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Leaves the line's end.
void skip_comment(std::string_view& text) {
  if (text.starts_with('#')) {
    text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
  }
}

void skip_blanks(std::string_view& text) {
  for (skip_comment(text); !text.empty() && is_space(text[0]); skip_comment(text)) {
    text.remove_prefix(1);
  }
}

/// The next number, unless it is above `max` or something else comes. If the text ends first, it is
/// left empty. The digits of a plain bitmap need no space between them.
std::optional<int> take_number(std::string_view& text, int max, bool one_digit = false) {
  skip_blanks(text);
  std::int64_t number = 0;
  std::size_t length = 0;
  while (length < text.size() && is_digit(text[length]) && number <= max &&
         (!one_digit || length == 0)) {
    number = (10 * number) + (text[length++] - '0');
  }
  const bool ends =
      one_digit || length == text.size() || is_space(text[length]) || text[length] == '#';
  if (length == 0 || number > max || !ends) {
    return std::nullopt;
  }
  text.remove_prefix(length);
  return static_cast<int>(number);
}

struct PnmLayout {
  cv::Size size;
  int channels = 1;
  int max_level = 1;
  bool plain = false;
  /// Its pixels are bits, of which a set one is black.
  bool bitmap = false;

  [[nodiscard]] int depth() const { return max_level > 255 ? CV_16U : CV_8U; }
};

/// Takes the header, up to its last digit, from a text for which `has_pnm_magic` holds.
std::optional<PnmLayout> take_header(std::string_view& text) {
  const int kind = text[1] - '1';
  text.remove_prefix(2);
  const bool bitmap = kind % 3 == 0;
  const auto width = take_number(text, std::numeric_limits<int>::max());
  const auto height = take_number(text, std::numeric_limits<int>::max());
  const auto max_level = bitmap ? 1 : take_number(text, kMaxLevel);
  if (!width || !height || !max_level || max_level == 0) {
    return std::nullopt;
  }
  return PnmLayout{{*width, *height}, kind % 3 == 2 ? 3 : 1, *max_level, kind < 3, bitmap};
}

PnmLayout require_header(std::string_view& text) {
  const auto layout = has_pnm_magic(bytes_of(text)) ? take_header(text) : std::nullopt;
  if (text.empty()) {
    fail("the PNM is truncated");
  }
  if (!layout || layout->size.empty()) {
    fail("the PNM header has no valid size or maximum value");
  }
  return *layout;
}

/// The bytes of the pixels, from the `text` that follows the header.
std::string_view find_pixels(std::string_view text, const PnmLayout& layout) {
  const auto sample_bytes = layout.plain ? 1 : CV_ELEM_SIZE1(layout.depth());
  const std::int64_t row_bytes =
      layout.bitmap && !layout.plain
          ? divide_up(layout.size.width, 8)
          : std::int64_t{layout.size.width} * layout.channels * sample_bytes;
  skip_comment(text);
  if ((std::ssize(text) - 1) / row_bytes < layout.size.height) {
    fail("the PNM is truncated");
  }
  // One space ends the header, but some programs on Windows write a whole line end.
  const bool crlf =
      text.starts_with("\r\n") && std::ssize(text) == (row_bytes * layout.size.height) + 2;
  return text.substr(crlf ? 2 : 1);
}

template <typename T>
void read_plain(std::string_view text, const PnmLayout& layout, std::span<T> levels) {
  for (T& out : levels) {
    const auto level = take_number(text, layout.max_level, layout.bitmap);
    if (!level && text.empty()) {
      fail("the PNM is truncated");
    }
    if (!level) {
      fail("the PNM contains {} where a value from 0 to {} is expected", quote(text.substr(0, 12)),
           layout.max_level);
    }
    out = static_cast<T>(layout.bitmap ? 1 - *level : *level);
  }
}

template <typename T>
void read_levels(std::string_view text, const PnmLayout& layout, std::span<T> levels) {
  const auto byte = [&](std::size_t at) { return unsigned{static_cast<std::uint8_t>(text[at])}; };
  if (layout.plain) {
    read_plain(text, layout, levels);
  } else if (layout.bitmap) {
    const auto width = static_cast<std::size_t>(layout.size.width);
    for (std::size_t i = 0; i < levels.size(); ++i) {
      const std::size_t x = i % width;
      const unsigned bits = byte((i / width * ((width + 7) / 8)) + (x / 8));
      levels[i] = static_cast<T>((~bits >> (7 - (x % 8))) & 1U);
    }
  } else {
    for (std::size_t i = 0; i < levels.size(); ++i) {
      levels[i] =
          static_cast<T>(sizeof(T) == 1 ? byte(i) : (byte(2 * i) << 8U) | byte((2 * i) + 1));
    }
  }
}

/// To the whole range of T, with Pillow's rounding. A raw level above the maximum counts as that.
template <typename T>
void scale_levels(std::span<T> levels, int max_level) {
  constexpr int kFull = std::numeric_limits<T>::max();
  if (max_level == kFull) {
    return;
  }
  std::vector<T> scaled;
  for (int level = 0; level <= max_level; ++level) {
    scaled.push_back(static_cast<T>(std::rint(level / static_cast<double>(max_level) * kFull)));
  }
  for (T& level : levels) {
    level = scaled[std::min<std::size_t>(level, scaled.size() - 1)];
  }
}

DecodedImage decode_anymap(Bytes file, const OnHeader& on_header, bool scale) {
  std::string_view text = text_of(file);
  const PnmLayout layout = require_header(text);
  DecodedImage image;
  image.header = {layout.size, CV_MAKETYPE(layout.depth(), layout.channels)};
  on_header(image.header);
  text = find_pixels(text, layout);
  image.pixels.create(image.header.size, image.header.type);
  const auto fill = [&]<typename T>(T* data) {
    const std::span levels(data, image.pixels.total() * static_cast<std::size_t>(layout.channels));
    read_levels(text, layout, levels);
    if (scale) {
      scale_levels(levels, layout.max_level);
    }
  };
  layout.depth() == CV_8U ? fill(image.pixels.data) : fill(image.pixels.ptr<std::uint16_t>());
  return image;
}

}  // namespace

bool has_pnm_magic(Bytes start) {
  const std::string_view text = text_of(start);
  return text.size() >= 3 && text[0] == 'P' && text[1] >= '1' && text[1] <= '6' &&
         is_space(text[2]);
}

bool looks_like_pnm(Bytes start) {
  if (!has_pnm_magic(start)) {
    return false;
  }
  std::string_view text = text_of(start);
  const auto layout = take_header(text);
  if (!layout) {
    return text.empty() && start.size() >= kSignatureBytes;  // Its comments are very long.
  }
  const std::int64_t pixels = std::int64_t{layout->size.width} * layout->size.height;
  for (std::int64_t i = 0; layout->plain && i / layout->channels < pixels; ++i) {
    if (!take_number(text, layout->max_level, layout->bitmap)) {
      return text.empty() && start.size() >= kSignatureBytes;
    }
  }
  return pixels > 0;
}

DecodedImage decode_pnm(Bytes file, const OnHeader& on_header) {
  return decode_anymap(file, on_header, true);
}

DecodedImage decode_pnm_levels(Bytes file, const OnHeader& on_header) {
  return decode_anymap(file, on_header, false);
}

int read_pnm_max_level(Bytes file) {
  std::string_view text = text_of(file);
  return require_header(text).max_level;
}

}  // namespace dlcache
