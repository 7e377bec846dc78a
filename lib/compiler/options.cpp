#include "compiler/options.hpp"

#include <charconv>

#include "decode/nodata.hpp"
#include "sources/escape.hpp"
#include "store/advice.hpp"

namespace dlcache {
namespace {

/// Of "WIDTHxHEIGHT". A side that is no number is 0.
std::array<int, 2> parse_sides(std::string_view text) {
  std::array<int, 2> sides = {};
  const char* end = std::from_chars(text.begin(), text.end(), sides[0]).ptr;
  if (end != text.end() && *end == 'x') {
    std::from_chars(end + 1, text.end(), sides[1]);
  }
  return sides;
}

/// Visits the options that a record has only if they are set.
template <typename Visit>
void walk_rare_options(BuildOptions& options, Visit&& visit) {
  visit("mask_threshold", options.source.mask_threshold);
  visit("path_column", options.source.path_column);
  visit("label_column", options.source.label_column);
  visit("split_column", options.source.split_column);
  visit("label_separator", options.source.label_separator);
  visit("label_type", options.source.label_type);
  walk_record_options(options.source, visit);
  visit("background", options.pixels.background);
  visit("max_pixels", options.pixels.max_pixels);
  visit("tile", options.tile);
}

/// Adds the options that are not in a record.
std::string with_unrecorded(std::string command, const BuildOptions& options) {
  command = options.part ? with_option(command, "part", options.part->name()) : command;
  command = options.prune ? with_option(command, "prune") : command;
  return options.overwrite ? with_option(command, "overwrite") : command;
}

}  // namespace

Json record_options(BuildOptions options) {
  JsonMembers members;
  members("format", options.source.format);
  members("class_order", options.source.class_order);
  for (const auto& [name, member] : kPathOptions) {
    const std::optional<Path>& path = options.source.*member;
    Json text = path ? Json(as_utf8(path->native())) : Json();
    if (path || member == &SourceOptions::images || member == &SourceOptions::mask_colors) {
      members(name, text);
    }
  }
  walk_rare_options(options, [&](const char* name, auto& value) {
    if (value) {
      members(name, value);
    }
  });
  members("short_side", options.pixels.short_side);
  members("long_side", options.pixels.long_side);
  const auto& sides = options.pixels.size;
  Json size = sides ? Json(fmt::format("{}x{}", (*sides)[0], (*sides)[1])) : Json();
  members("size", size);
  members("interpolation", options.pixels.interpolation);
  if (options.pixels.bands.empty()) {
    members("channels", options.pixels.channels);
  } else {
    members("bands", options.pixels.bands);
  }
  if (Json nodata = nodata_to_json(options.pixels.nodata); !nodata.is_null()) {
    members("nodata", nodata);
  }
  members("dtype", options.pixels.dtype);
  members("codec", options.codec);
  if (is_lossy(options.codec)) {
    members("quality", options.quality);
  }
  members("on_error", options.on_error);
  return members.written();
}

BuildOptions recorded_options(const Json& record, const Path& cache) try {
  BuildOptions options;
  JsonMembers members(record, "its recorded options");
  members("format", options.source.format);
  members("class_order", options.source.class_order);
  for (const auto& [name, member] : kPathOptions) {
    std::optional<std::string> text;
    members(name, text);
    options.source.*member = text;
  }
  members("short_side", options.pixels.short_side);
  members("long_side", options.pixels.long_side);
  std::optional<std::string> size;
  members("size", size);
  if (size) {
    options.pixels.size = parse_sides(*size);
  }
  members("interpolation", options.pixels.interpolation);
  members("channels", options.pixels.channels);
  members("bands", options.pixels.bands);
  Json nodata;
  members("nodata", nodata);
  if (!nodata.is_null()) {
    options.pixels.nodata =
        parse_nodata(nodata.is_string() ? nodata.get<std::string>() : dump_json(nodata));
  }
  walk_rare_options(options, members);
  members("dtype", options.pixels.dtype);
  members("codec", options.codec);
  members("quality", options.quality);
  members("on_error", options.on_error);
  members.refuse_unknown();
  check_format(options.source.format.value_or(kClassesFormat), "format");
  const PixelOptions& pixels = options.pixels;
  const auto [width, height] = pixels.size.value_or(std::array{1, 1});
  for (const int side : {pixels.short_side.value_or(1), pixels.long_side.value_or(1), width, height,
                         options.tile.value_or(1)}) {
    check_range(side, 1, UINT16_MAX, "a recorded size");
  }
  for (const int band : pixels.bands) {
    check_range(band, 1, UINT16_MAX, "a recorded band");
  }
  return options;
} catch (const std::invalid_argument& error) {
  fail("cannot repeat the build of {}: {}", quote(cache.native()), error.what());
}

Path source_to_record(const Path& source, const BuildOptions& options) {
  return is_python_object(options.source) ? source : std::filesystem::absolute(source);
}

std::string command_for(const Path& source, const Path& cache, const BuildOptions& options) {
  return with_unrecorded(build_command(source, cache, record_options(options)), options);
}

std::string with_commands(const Refusal& refusal, const Path& source, const Path& cache,
                          const BuildOptions& options, bool is_dry_run) {
  std::string text = fmt::format("{}.", refusal.what());
  if (options.source.format == kTrainerFormat) {
    return text +
           " Set DLCACHE_DIR to put the cache on another disk, or DLCACHE_CODEC to choose its "
           "codec";
  }
  for (const Remedy& remedy : refusal.remedies()) {
    Json record = record_options(options);
    Path path = source;
    for (const auto& [name, value] : remedy.options) {
      if (name == "source") {
        path = value;
      } else {
        record[name] = value.empty() ? Json() : Json(as_utf8(value));
      }
    }
    const std::string command = with_unrecorded(build_command(path, cache, record), options);
    text += fmt::format("\n{}, run:\n  {}", remedy.purpose,
                        is_dry_run ? with_option(command, "dry_run") : command);
  }
  return text;
}

}  // namespace dlcache
