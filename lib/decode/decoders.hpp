// The decoders that `decode_image` chooses from, and what they share.
#pragma once

#include <vector>

#include "decode/decode.hpp"

namespace dlcache {

DecodedImage decode_jpeg(Bytes file, const OnHeader& on_header);
DecodedImage decode_png(Bytes file, const OnHeader& on_header);
/// Gives a palette's indices, and grey levels of under 8 bits unscaled.
DecodedImage decode_png_indices(Bytes file, const OnHeader& on_header);
DecodedImage decode_webp(Bytes file, const OnHeader& on_header);
DecodedImage decode_bmp(Bytes file, const OnHeader& on_header);

DecodedImage decode_gif(Bytes file, const OnHeader& on_header);
/// Gives the first frame's palette indices.
DecodedImage decode_gif_indices(Bytes file, const OnHeader& on_header);
/// Returns the RGB colour of each of those indices, or an empty list if the file has no palette.
std::vector<cv::Vec3b> read_gif_palette(Bytes file);

/// Gives 16 bits if the maximum level is above 255, and scales that level to 255 or 65,535.
DecodedImage decode_pnm(Bytes file, const OnHeader& on_header);
/// Gives the levels unscaled. In a bitmap white is 1, as it is in a PNG of one bit.
DecodedImage decode_pnm_levels(Bytes file, const OnHeader& on_header);
/// Returns the level of white, which is 1 in a bitmap. `file` needs the header and one more byte.
int read_pnm_max_level(Bytes file);
/// Returns whether the file starts with "P1" to "P6" and a space, as a text file may too.
bool has_pnm_magic(Bytes start);
/// Returns whether all that `read_signature` gave is consistent with a PNM.
bool looks_like_pnm(Bytes start);

/// `read_signature` reads at most this much, which is enough for a PNM's usual comments.
inline constexpr std::size_t kSignatureBytes = 1024;

inline constexpr std::string_view kExifPrefix("Exif\0\0", 6);

/// Takes an EXIF block, with or without its prefix. Returns 1 if it has no valid orientation.
int exif_orientation(Bytes exif);

}  // namespace dlcache
