// Writes commands for a user to paste. A command to rebuild always has the recorded options,
// because a build without them would make a different cache.
#pragma once

#include <string>

#include "store/manifest.hpp"

namespace dlcache {

/// These are the recorded formats of caches that were built from a program's own object, and of
/// those that an integration keeps for itself. No command line can build them again.
inline constexpr const char* kPythonFormat = "python";
inline constexpr const char* kTrainerFormat = "trainer";

/// Returns whether a manifest's `build` records this value of the option "format".
bool has_format(const Json& build, std::string_view format);

/// Quotes `text` as one word of a shell command, and escapes any terminal control characters.
std::string shell_word(std::string_view text);

/// Returns the flag for a recorded option's name, such as "--short-side" for "short_side".
std::string option_flag(std::string name);

/// Returns a recorded option's value as the command takes it, quoted for the shell.
std::string option_word(const Json& value);

/// Returns whether a command need not give this value of a recorded option.
bool is_default_option(const std::string& name, const Json& value);

/// Returns the whole `dlcache build` command, or the call of `dlcache.build` for a Python object.
/// `options` are as a manifest records them.
std::string build_command(const Path& source, const Path& cache, const Json& options);

/// Adds an option to a command or a call. Without a value, it is a flag.
std::string with_option(std::string command, const std::string& name, std::string_view value = {});

/// Returns the source path that a manifest's `build` records, or "SOURCE" if it has none.
Path recorded_source(const Json& build);

/// Returns the command that repeats the build recorded in a manifest's `build`.
std::string rebuild_command(const Json& build, const Path& cache);

/// Returns a space and then a sentence with the command that rebuilds `cache` with another lossless
/// codec. The result is empty for a Writer's cache, a staged copy or a part of a build.
std::string recode_advice(const Path& cache, const Manifest& manifest, Codec codec);

/// Returns a sentence on how to restore the files of `cache` that are missing or marked as damaged.
/// It ends with the command, if there is one, and has no full stop.
std::string repair_advice(const Path& cache, const Manifest& manifest);

/// Returns a sentence like that of `repair_advice` on how to remove earlier versions' files.
std::string prune_advice(const Path& cache, const Manifest& manifest);

}  // namespace dlcache
