// Writes a cache from arrays. One thread uses a Writer at a time.
#pragma once

#include <filesystem>
#include <functional>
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
  /// For the fields that name no codec of their own. With `jpeg`, masks, arrays and bytes take
  /// `zstd`.
  Codec codec = Codec::raw;
  /// The names of the labels 0, 1, ... When given, a label outside them is refused.
  std::vector<std::string> classes = {};
  /// A JSON object, kept for `Dataset::metadata`.
  std::string metadata = "{}";
  /// Removes the shards of earlier versions of the cache. On a network filesystem that kills any
  /// process still reading them.
  bool prune = false;
  /// Called about ten times a second while another writer holds the cache. It may throw to give up.
  std::function<void()> on_wait = {};
  /// From 1 to 100, for the `jpeg` fields that name none of their own. Unset, it is 90.
  std::optional<int> quality = std::nullopt;
};

/// Nothing is visible until `commit`, which replaces any earlier cache in one step. A Writer that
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

  /// Appends one sample for each index of the arrays' first axis, or none if any is refused.
  void add_batch(const SampleView& columns, std::span<const std::string> keys = {},
                 const std::vector<std::string>& splits = {"train"});

  /// Syncs and publishes the cache. Nothing can be added afterwards.
  void commit();

 private:
  struct State;
  State& open_state();

  std::unique_ptr<State> state_;
};

}  // namespace dlcache
