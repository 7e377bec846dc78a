// What a build is asked to do, and how it tells of its progress.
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
  /// For the jpeg codec.
  int quality = kDefaultQuality;
  OnError on_error = OnError::fail;
  /// These three have no effect on what is stored.
  int jobs = 1;
  bool prune = false;
  /// Replaces a cache that is not an earlier build of the same dataset.
  bool overwrite = false;
  /// Compiles only this share of the source, for `merge_parts`.
  std::optional<BuildPart> part;
  /// For images and masks.
  std::optional<int> tile;
};

/// The options that decide what is stored, as `dlcache.build` takes them.
Json record_options(BuildOptions options);

/// Its inverse. Throws Error, naming `cache`, for a record that it does not understand.
BuildOptions recorded_options(const Json& record, const Path& cache);

/// The command that asks for this build, for advice to run it again.
std::string command_for(const Path& source, const Path& cache, const BuildOptions& options);

/// The refusal's message, followed by a command for each of its remedies. `flags` ends each
/// command.
std::string with_commands(const Refusal& refusal, const Path& source, const Path& cache,
                          const BuildOptions& options, std::string_view flags = {});

/// Called on the thread that builds.
class Observer {
 public:
  Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer() = default;

  /// Called at least ten times a second, and often far more. `total` is 0 while it is unknown. It
  /// may throw to give up.
  virtual void progress(std::string_view stage, std::int64_t done, std::int64_t total) = 0;

  virtual void notice(std::string_view text) = 0;
};

}  // namespace dlcache
