#include "dlcache/writer.hpp"

#include "base/fork.hpp"
#include "store/cache_writer.hpp"
#include "store/sample_check.hpp"
#include "store/schema.hpp"

namespace dlcache {
namespace {

Manifest start_manifest(std::vector<Field> fields, std::vector<std::string> classes,
                        const WriterOptions& options) {
  check_fields(fields);
  for (const std::string& name : classes) {
    check_name("class", name);
  }
  Manifest manifest;
  manifest.fields = with_codecs(std::move(fields), options.codec, options.quality);
  manifest.classes = std::move(classes);
  manifest.metadata = parse_json(options.metadata, "metadata");
  if (!manifest.metadata.is_object()) {
    throw WrongType("metadata", "an object", manifest.metadata);
  }
  return manifest;
}

/// The sample's arrays in the order of the fields. With `stacked`, each has an extra first axis.
std::vector<const ArrayView*> in_order(const SampleView& sample, std::span<const Field> fields,
                                       bool stacked) {
  std::vector<const ArrayView*> arrays(fields.size());
  for (const auto& [name, array] : sample) {
    arrays[find_field(fields, name)] = &array;
    if (array.shape.size() > kMaxAxes + (stacked ? 1 : 0) || (stacked && array.shape.empty()) ||
        checked_byte_size(array.dtype, array.shape) != array.bytes.size()) {
      reject("field {} cannot take {} bytes as {} {}", quote(name), array.bytes.size(),
             name_of(array.dtype), describe_shape(array.shape));
    }
  }
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (arrays[i] == nullptr) {
      reject("field {} is missing", quote(fields[i].name));
    }
  }
  return arrays;
}

}  // namespace

struct Writer::State {
  State(const Path& path, Manifest manifest, const WriterOptions& options)
      : draft(path, options.on_wait), writer(draft, std::move(manifest)), prune(options.prune) {}

  /// Checks all `count` samples before it writes any. `fill(row)` puts one into `values`.
  template <typename Fill>
  void add(std::int64_t count, const Fill& fill, std::span<const std::string> keys,
           std::span<const std::string> splits) {
    for (const std::string& name : splits) {
      if (name.empty()) {
        reject("a split's name cannot be empty");
      }
      check_name("split", name);
    }
    const auto& fields = writer.manifest().fields;
    values.resize(fields.size());
    const auto key = [&](std::int64_t row) {
      return keys.empty() ? std::string_view() : keys[static_cast<std::size_t>(row)];
    };
    for (std::int64_t row = 0; row < count; ++row) {
      try {
        fill(row);
        check_sample(writer.manifest(), values);
      } catch (const std::invalid_argument& error) {
        reject("sample {}{}: {}", writer.samples() + row,
               key(row).empty() ? "" : " (" + quote(key(row)) + ")", error.what());
      }
    }
    failed = true;
    for (std::int64_t row = 0; row < count; ++row) {
      fill(row);
      encoded.clear();
      for (std::size_t i = 0; i < fields.size(); ++i) {
        encoded.emplace_back(fields[i], values[i].shape, values[i].bytes);
      }
      writer.add(encoded, key(row), splits);
    }
    failed = false;
  }

  Draft draft;
  CacheWriter writer;
  bool prune;
  std::uint64_t generation = fork_generation();
  /// A write threw, so the open shard is in no known state.
  bool failed = false;
  std::vector<Value> values;
  std::vector<EncodedValue> encoded;
};

Writer::Writer(const std::filesystem::path& path, std::vector<Field> fields, WriterOptions options)
    : state_(std::make_unique<State>(
          path, start_manifest(std::move(fields), std::move(options.classes), options), options)) {}

Writer::Writer(Writer&&) noexcept = default;
Writer& Writer::operator=(Writer&&) noexcept = default;
Writer::~Writer() = default;

Writer::State& Writer::open_state() {
  if (!state_) {
    reject("the writer is closed");
  }
  if (state_->generation != fork_generation()) {
    reject("a forked process cannot use its parent's writer. Send the samples to the parent");
  }
  if (state_->failed) {
    fail("an earlier write to {} failed, so this cache cannot be finished",
         quote(state_->draft.path().native()));
  }
  return *state_;
}

void Writer::add(const SampleView& sample, std::string_view key,
                 const std::vector<std::string>& splits) {
  State& state = open_state();
  const std::string keys(key);
  const auto fill = [&](std::int64_t /*row*/) {
    const auto arrays = in_order(sample, state.writer.manifest().fields, false);
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      state.values[i] = {arrays[i]->dtype, Extents(arrays[i]->shape), arrays[i]->bytes};
    }
  };
  state.add(1, fill, {&keys, 1}, splits);
}

void Writer::add_batch(const SampleView& columns, std::span<const std::string> keys,
                       const std::vector<std::string>& splits) {
  State& state = open_state();
  const auto& fields = state.writer.manifest().fields;
  const auto arrays = in_order(columns, fields, true);
  const std::int64_t count = arrays[0]->shape[0];
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (arrays[i]->shape[0] != count) {
      reject("field {} has {} rows, but field {} has {}", quote(fields[i].name),
             arrays[i]->shape[0], quote(fields[0].name), count);
    }
  }
  if (!keys.empty() && std::ssize(keys) != count) {
    reject("there are {} keys for {} rows", keys.size(), count);
  }
  const auto fill = [&](std::int64_t row) {
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      const std::size_t bytes = arrays[i]->bytes.size() / static_cast<std::size_t>(count);
      state.values[i] = {arrays[i]->dtype, Extents(std::span(arrays[i]->shape).subspan(1)),
                         arrays[i]->bytes.subspan(static_cast<std::size_t>(row) * bytes, bytes)};
    }
  };
  state.add(count, fill, keys, splits);
}

void Writer::commit() {
  open_state();
  const std::unique_ptr<State> state = std::move(state_);
  state->writer.commit(Json::object(), state->prune);
}

}  // namespace dlcache
