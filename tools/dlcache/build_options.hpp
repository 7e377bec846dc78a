// The options of `dlcache build` that describe a source, and those that decide its pixels.
#pragma once

#include "command.hpp"
#include "compiler/options.hpp"

namespace dlcache::cli {

inline constexpr int kMaxSide = 65535;

/// The options that these two fill must outlive the parsing.
void add_source_options(CLI::App& app, SourceOptions& source);
void add_pixel_options(CLI::App& app, PixelOptions& pixels);

}  // namespace dlcache::cli
