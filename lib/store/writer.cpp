#include "dlcache/writer.hpp"

#include "base/fork.hpp"
#include "store/batch_columns.hpp"
#include "store/cache_writer.hpp"
#include "store/sample_check.hpp"
#include "store/schema.hpp"
#include "store/shard_ends.hpp"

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

/// True also for a cache whose manifest cannot be read.
bool may_hold_samples(const Path& cache) try {
  std::error_code error;
  return (std::filesystem::exists(cache / kManifestName, error) || error) &&
         parse_manifest(read_manifest_text(cache), cache).samples() > 0;
} catch (const Error&) {
  return true;
}

std::string_view key_of(std::span<const std::string> keys, std::int64_t row) {
  return keys.empty() ? std::string_view() : keys[static_cast<std::size_t>(row)];
}

/// Puts a sample's values in the order of the fields. Those of `sources` get no bytes.
void place(const SampleView& sample, const RowSources& sources, std::span<const Field> fields,
           std::span<Value> values) {
  for (const auto& [name, array] : sample) {
    check_view(name, array, kMaxAxes);
    values[find_field(fields, name)] = {array.dtype, Extents(array.shape), array.bytes};
  }
  for (const auto& [name, source] : sources) {
    if (sample.contains(name)) {
      reject("field {} was passed twice", quote(name));
    }
    if (source.shape.empty() || source.shape.size() > kMaxAxes || !source.read ||
        !checked_byte_size(source.dtype, source.shape)) {
      reject(
          "field {} cannot be written row by row: it needs a `read` function and a valid shape, "
          "but is {} {}",
          quote(name), name_of(source.dtype), describe_shape(source.shape));
    }
    values[find_field(fields, name)] = {source.dtype, Extents(source.shape), {}};
  }
  for (const Field& field : fields) {
    if (!sample.contains(field.name) && !sources.contains(field.name)) {
      reject("field {} is missing", quote(field.name));
    }
  }
}

}  // namespace

struct Writer::State {
  State(const Path& path, Manifest manifest, const WriterOptions& options)
      : transaction(path, {options.on_wait}),
        writer(transaction, std::move(manifest)),
        prune(options.prune) {}

  /// Checks `count` samples. `fill(row)` puts one into `values`.
  template <typename Fill>
  void check(std::int64_t count, const Fill& fill, std::span<const std::string> keys,
             std::span<const std::string> splits) {
    for (const std::string& name : splits) {
      if (name.empty()) {
        reject("a split's name cannot be empty");
      }
      check_name("split", name);
    }
    values.resize(writer.manifest().fields.size());
    for (std::int64_t row = 0; row < count; ++row) {
      try {
        fill(row);
        check_sample(writer.manifest().fields, writer.manifest().classes.size(), values);
      } catch (const std::invalid_argument& error) {
        const std::string_view key = key_of(keys, row);
        reject("sample {}{}: {}", writer.samples() + row,
               key.empty() ? "" : " (" + quote(key) + ")", error.what());
      }
    }
  }

  /// Writes the checked sample in `values`. A field that has one of `readers` is streamed.
  void write(std::string_view key, std::span<const std::string> splits,
             std::span<const ReadRows> readers) {
    const auto& fields = writer.manifest().fields;
    failed = true;
    encoded.clear();
    std::size_t pixels = 0;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      pixels += fields[i].kind == Kind::image ? byte_size(fields[i].dtype, values[i].shape) : 0;
      if (!readers.empty() && readers[i]) {
        encoded.emplace_back(fields[i], values[i].shape, readers[i]);
      } else {
        encoded.emplace_back(fields[i], values[i].shape, values[i].bytes);
      }
    }
    writer.add(encoded, key, splits);
    // Keys need not be unique, and a run of one key must not become a shard for each sample.
    if (pixels > 0 && !key.empty() && key != last_key && ends_shard(key, pixels)) {
      writer.end_shard();
    }
    last_key = key;
    failed = false;
  }

  CacheTransaction transaction;
  CacheWriter writer;
  bool prune;
  std::uint64_t generation = fork_generation();
  /// A write threw, so the open shard is in no known state.
  bool failed = false;
  std::string last_key;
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
    reject(
        "a forked process cannot use its parent's writer. Send the samples to the parent process, "
        "and write them there");
  }
  if (state_->failed) {
    fail("an earlier write to {} failed, so this cache cannot be finished",
         quote(state_->transaction.path().native()));
  }
  return *state_;
}

void Writer::add(const SampleView& sample, std::string_view key,
                 const std::vector<std::string>& splits) {
  add_streamed(sample, {}, key, splits);
}

void Writer::add_streamed(const SampleView& sample, const RowSources& sources, std::string_view key,
                          const std::vector<std::string>& splits) {
  State& state = open_state();
  const auto& fields = state.writer.manifest().fields;
  const std::string keys(key);
  std::vector<ReadRows> readers(sources.empty() ? 0 : fields.size());
  std::vector<std::vector<std::byte>> held;
  bool source_threw = false;
  const auto fill = [&](std::int64_t /*row*/) {
    place(sample, sources, fields, state.values);
    for (const auto& [name, source] : sources) {
      const std::size_t i = find_field(fields, name);
      const std::size_t bytes = byte_size(source.dtype, source.shape);
      if (is_large(fields[i], bytes) && !has_checked_elements(fields[i])) {
        readers[i] = [&, &read = source.read](Slice rows, std::span<std::byte> out) {
          source_threw = true;
          read(rows, out);
          source_threw = false;
        };
      } else if (bytes > 0) {
        source.read({0, source.shape[0]}, held.emplace_back(bytes));
        state.values[i].bytes = held.back();
      }
    }
  };
  state.check(1, fill, {&keys, 1}, splits);
  try {
    state.write(key, splits, readers);
  } catch (...) {
    state.failed = !source_threw;
    throw;
  }
}

void Writer::add_batch(const SampleView& columns, std::span<const std::string> keys,
                       const std::vector<std::string>& splits) {
  State& state = open_state();
  const BatchColumns batch(columns, state.writer.manifest().fields);
  if (!keys.empty() && std::ssize(keys) != batch.rows()) {
    reject("got {} for {}. Pass one key for each row", counted(keys.size(), "key"),
           counted(batch.rows(), "row"));
  }
  const auto fill = [&](std::int64_t row) { batch.get(row, state.values); };
  state.check(batch.rows(), fill, keys, splits);
  for (std::int64_t row = 0; row < batch.rows(); ++row) {
    fill(row);
    state.write(key_of(keys, row), splits, {});
  }
}

void Writer::close() {
  open_state();
  const std::unique_ptr<State> state = std::move(state_);
  const bool empty = state->writer.samples() == 0;
  if (empty && may_hold_samples(state->transaction.path())) {
    fail(
        "no samples were added, so the existing cache at {} was not replaced. To discard that "
        "cache, remove its folder",
        quote(state->transaction.path().native()));
  }
  state->writer.commit(Json::object(), state->prune && !empty);
}

}  // namespace dlcache
