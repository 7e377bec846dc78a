// A Writer writes a cache from arrays. Only one thread may use it at a time.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dlcache/array.hpp"
#include "dlcache/field.hpp"

namespace dlcache {

struct WriterOptions {
  /// Applies to fields that name no codec. If it is `jpeg`, masks, arrays and bytes use `zstd`. If
  /// it is `packed`, so do arrays, bytes, float32 images and int32 masks.
  Codec codec = Codec::raw;
  /// Applies to `jpeg` fields that name no quality. It is from 1 to 100, and defaults to 90.
  std::optional<int> quality = std::nullopt;
  /// Names the labels 0, 1 and so on. If any names are given, a label beyond them is refused.
  std::vector<std::string> classes = {};
  /// This JSON object is stored, and returned by `Dataset::metadata`.
  std::string metadata = "{}";
  /// Removes the shards of earlier versions of the cache. On a network filesystem that kills any
  /// process still reading them.
  bool prune = false;
  /// This is called about ten times a second while another writer has the lock. Throw to give up.
  std::function<void()> on_wait = {};
};

/// A value that need not fit in memory, because the writer asks for a band of rows at a time.
struct RowSource {
  DType dtype = DType::uint8;
  Shape shape;
  /// Fills `out` with these indices of the first axis, in C order. The writer asks for each row
  /// once, in order, on the thread that adds the sample.
  std::function<void(Slice rows, std::span<std::byte> out)> read;
};

using RowSources = std::map<std::string, RowSource, std::less<>>;

/// Nothing is visible until `close`, which replaces any earlier cache in one step. A Writer that
/// is destroyed without it leaves the directory as it was.
class Writer {
 public:
  /// `path` must be absent, empty or a cache. Waits for any other writer of it to finish.
  Writer(const std::filesystem::path& path, std::vector<Field> fields, WriterOptions options = {});
  Writer(Writer&&) noexcept;
  Writer& operator=(Writer&&) noexcept;
  ~Writer();

  /// Appends a sample, which needs a value for each field. Keys need not be unique, and an empty
  /// one means none. A sample that is refused with std::invalid_argument leaves the writer usable.
  void add(const SampleView& sample, std::string_view key = {},
           const std::vector<std::string>& splits = {"train"});

  /// Works like `add`, but takes some values from `sources`. If a source throws, the sample is left
  /// out and the writer stays usable.
  void add_streamed(const SampleView& sample, const RowSources& sources, std::string_view key = {},
                    const std::vector<std::string>& splits = {"train"});

  /// Appends one sample for each index of the arrays' first axis, or none if any is refused.
  /// A field `f` whose first axis is ragged may instead have its samples' values joined along that
  /// axis, beside `f_offsets`: int64, one for each sample's start and then the total length.
  /// `instance_offsets` serves all per-instance fields.
  void add_batch(const SampleView& columns, std::span<const std::string> keys = {},
                 const std::vector<std::string>& splits = {"train"});

  /// Syncs and publishes the cache. Nothing can be added afterwards.
  void close();

 private:
  struct State;
  State& open_state();

  std::unique_ptr<State> state_;
};

}  // namespace dlcache
