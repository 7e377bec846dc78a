// The options of a build, and the interface through which it reports its progress.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "base/json.hpp"
#include "codec/codec.hpp"
#include "decode/prepare.hpp"
#include "sources/source.hpp"
#include "store/parts.hpp"

namespace dlcache {

enum class OnError : std::uint8_t { fail, skip };

template <>
struct Names<OnError> {
  static constexpr std::array kAll = {"fail", "skip"};
};

struct BuildOptions {
  SourceOptions source;
  PixelOptions pixels;
  Codec codec = Codec::raw;
  /// This applies only to the jpeg codec.
  int quality = kDefaultQuality;
  OnError on_error = OnError::fail;
  /// These three have no effect on what is stored.
  int jobs = 1;
  bool prune = false;
  /// Whether to replace a cache that is not an earlier build of the same dataset.
  bool overwrite = false;
  /// If this is set, only that part of the source is compiled, for `merge_parts` to join later.
  std::optional<BuildPart> part;
  /// This is the side of the tiles of images and masks, in pixels.
  std::optional<int> tile;
};

/// Returns the options that decide what is stored, as `dlcache.build` takes them.
Json record_options(BuildOptions options);

/// Inverts `record_options`. Throws Error, naming `cache`, for a record that it cannot read.
BuildOptions recorded_options(const Json& record, const Path& cache);

/// Returns the absolute path of a source, or the name of a Python object.
Path source_to_record(const Path& source, const BuildOptions& options);

/// Returns the command line of this build, for messages that advise running it again.
std::string command_for(const Path& source, const Path& cache, const BuildOptions& options);

/// Returns the refusal's message, followed by a command for each remedy.
std::string with_commands(const Refusal& refusal, const Path& source, const Path& cache,
                          const BuildOptions& options, bool is_dry_run = false);

/// Receives a build's progress and notices. It is called only on the thread that runs the build.
class Observer {
 public:
  Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer() = default;

  /// This is called at least ten times a second, and often far more. `total` is 0 while it is
  /// unknown. It may throw to cancel the build.
  virtual void progress(std::string_view stage, std::int64_t done, std::int64_t total) = 0;

  virtual void notice(std::string_view text) = 0;
};

}  // namespace dlcache
