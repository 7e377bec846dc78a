#include "compiler/options.hpp"

#include "decode/nodata.hpp"
#include "sources/escape.hpp"

namespace dlcache {

Json record_options(BuildOptions options) {
  Members members;
  members("format", options.source.format);
  members("class_order", options.source.class_order);
  for (const auto& [name, path] : {std::pair("images", options.source.images),
                                   std::pair("mask_colors", options.source.mask_colors)}) {
    Json text = path ? Json(as_utf8(std::filesystem::absolute(*path))) : Json();
    members(name, text);
  }
  members("short_side", options.pixels.short_side);
  members("long_side", options.pixels.long_side);
  members("size", options.pixels.size);
  members("interpolation", options.pixels.interpolation);
  if (options.pixels.bands.empty()) {
    members("channels", options.pixels.channels);
  } else {
    members("bands", options.pixels.bands);
  }
  if (Json nodata = nodata_to_json(options.pixels.nodata); !nodata.is_null()) {
    members("nodata", nodata);
  }
  if (options.pixels.max_pixels) {
    members("max_pixels", options.pixels.max_pixels);
  }
  if (options.tile) {
    members("tile", options.tile);
  }
  members("dtype", options.pixels.dtype);
  members("codec", options.codec);
  if (options.codec == Codec::jpeg) {
    members("quality", options.quality);
  }
  members("on_error", options.on_error);
  return members.written();
}

}  // namespace dlcache
