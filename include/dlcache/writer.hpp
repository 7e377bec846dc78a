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
  /// The codec of fields that do not set their own. With `jpeg`, masks, arrays and bytes use `zstd`
  /// instead. With `packed`, arrays, bytes, float32 images and int32 masks use `zstd` instead.
  Codec codec = Codec::raw;
  /// The quality of `jpeg` fields that do not set their own, from 1 to 100. The default is 90.
  std::optional<int> quality = std::nullopt;
  /// The class names of the labels 0, 1 and so on. If it is not empty, a label without a name is
  /// rejected.
  std::vector<std::string> classes = {};
  /// This JSON object is stored, and returned by `Dataset::metadata`.
  std::string metadata = "{}";
  /// Removes the shards of earlier versions of the cache. On a network filesystem, this crashes any
  /// process that is still reading them.
  bool prune = false;
  /// This is called about ten times a second while another writer has the lock. Throw from it to
  /// stop waiting.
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

/// Readers see nothing until `close`, which replaces any earlier cache atomically. A Writer that is
/// destroyed without `close` leaves the directory as it was.
class Writer {
 public:
  /// `path` must be absent, empty or a cache. Waits for any other writer of it to finish.
  Writer(const std::filesystem::path& path, std::vector<Field> fields, WriterOptions options = {});
  Writer(Writer&&) noexcept;
  Writer& operator=(Writer&&) noexcept;
  ~Writer();

  /// Appends a sample, which needs a value for each field. Keys need not be unique, and an empty
  /// key means that the sample has none. If the sample is rejected with std::invalid_argument, the
  /// writer stays usable.
  void add(const SampleView& sample, std::string_view key = {},
           const std::vector<std::string>& splits = {"train"});

  /// Works like `add`, but takes some values from `sources`. If a source throws, the sample is not
  /// added and the writer stays usable.
  void add_streamed(const SampleView& sample, const RowSources& sources, std::string_view key = {},
                    const std::vector<std::string>& splits = {"train"});

  /// Appends one sample for each index of the arrays' first axis. If any sample is rejected, none
  /// is added. For a field `f` whose first axis is ragged, you can instead concatenate the samples'
  /// values along that axis and add `f_offsets`, an int64 array of each sample's start followed by
  /// the total length. All per-instance fields use `instance_offsets`.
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
