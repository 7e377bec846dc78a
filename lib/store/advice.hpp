// Commands for a user to paste. A build without the recorded options would make another cache, so
// advice to build again always has them.
#pragma once

#include <string>

#include "store/manifest.hpp"

namespace dlcache {

/// `text` as one word of a shell command, with nothing in it that a terminal would obey.
std::string shell_word(std::string_view text);

/// The flag for a recorded option's name, such as "--short-side" for "short_side".
std::string option_flag(std::string name);

/// A recorded option's value as the command takes it, quoted for the shell.
std::string option_word(const Json& value);

/// The whole `dlcache build` command. `options` are as a manifest records them.
std::string build_command(const Path& source, const Path& cache, const Json& options);

/// The source in a manifest's `build`.
Path recorded_source(const Json& build);

/// The command that repeats the build that a manifest's `build` records.
std::string rebuild_command(const Json& build, const Path& cache);

/// A sentence with the command that builds `cache` again with another lossless codec, after a
/// space. It is empty for a cache that no build in this place made.
std::string recode_advice(const Path& cache, const Manifest& manifest, Codec codec);

/// A sentence that says how to restore missing files of `cache`, or those marked as damaged. It
/// ends with the command, if there is one, and has no full stop.
std::string repair_advice(const Path& cache, const Manifest& manifest);

/// A sentence of the same form that says how to remove the files of earlier versions.
std::string prune_advice(const Path& cache, const Manifest& manifest);

}  // namespace dlcache
