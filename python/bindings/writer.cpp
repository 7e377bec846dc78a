#include "dlcache/writer.hpp"

#include <nanobind/stl/tuple.h>

#include <mutex>

#include "bindings.hpp"
#include "store/schema.hpp"

namespace dlcache::python {
namespace {

using NamedArrays = std::vector<std::pair<std::string, InputArray>>;
/// A field's name, dtype and shape, and a function from a start and a stop to an array of those
/// rows.
using NamedSources = std::vector<std::tuple<std::string, std::string, Shape, nb::callable>>;

/// Called without the GIL.
void read_rows(nb::handle read, Slice rows, std::span<std::byte> out) {
  const nb::gil_scoped_acquire held;
  const auto array = nb::cast<InputArray>(read(rows.start, rows.stop));
  const Bytes bytes = view_of(array).bytes;
  if (bytes.size() != out.size()) {
    reject("rows {} to {} have {}, but should have {}", rows.start, rows.stop,
           counted(bytes.size(), "byte"), out.size());
  }
  std::ranges::copy(bytes, out.begin());
}

class PythonWriter {
 public:
  PythonWriter(const nb::bytes& path, std::string_view options_json, std::string metadata) {
    const Json json = parse_json(options_json, "the options");
    WriterOptions options;
    std::vector<Json> described;
    JsonMembers members(json, "Writer");
    members("fields", described);
    members("codec", options.codec);
    members("quality", options.quality);
    members("classes", options.classes);
    members("prune", options.prune);
    options.metadata = std::move(metadata);
    std::vector<Field> fields(described.size());
    std::ranges::transform(described, fields.begin(), field_from_json);
    const std::string folder = from_bytes(path);
    WithoutGil released;
    options.on_wait = [&] { released.check_signals(); };
    writer_.emplace(folder, std::move(fields), options);
  }

  void add(const NamedArrays& arrays, const NamedSources& named, const nb::bytes& key,
           const std::vector<std::string>& splits) {
    const std::string text = from_bytes(key);
    RowSources sources;
    for (const auto& [name, dtype, shape, read] : named) {
      sources[name] = {parse_name<DType>(dtype, "dtype"), shape,
                       std::bind_front(read_rows, nb::handle(read))};
    }
    use([&](Writer& writer) { writer.add_streamed(views_of(arrays), sources, text, splits); });
  }

  void add_batch(const NamedArrays& arrays, const std::vector<nb::bytes>& keys,
                 const std::vector<std::string>& splits) {
    std::vector<std::string> texts(keys.size());
    std::ranges::transform(keys, texts.begin(), from_bytes);
    use([&](Writer& writer) { writer.add_batch(views_of(arrays), texts, splits); });
  }

  /// Does nothing if it is closed already.
  void close(bool publish) {
    const WithoutGil released;
    const WriterLock turn(*this);
    if (auto writer = std::exchange(writer_, std::nullopt); writer && publish) {
      writer->close();
    }
  }

 private:
  /// Waits for other threads. A call from within a source's function would wait for itself.
  class WriterLock {
   public:
    explicit WriterLock(PythonWriter& writer) : lock_(writer.mutex_), busy_(&writer.busy_) {
      if (std::exchange(*busy_, true)) {
        reject(
            "a writer cannot be used from inside a function that it has called to read a value's "
            "rows");
      }
    }
    WriterLock(const WriterLock&) = delete;
    WriterLock& operator=(const WriterLock&) = delete;
    ~WriterLock() { *busy_ = false; }

   private:
    std::scoped_lock<std::recursive_mutex> lock_;
    bool* busy_;
  };

  static SampleView views_of(const NamedArrays& arrays) {
    SampleView sample;
    for (const auto& [name, array] : arrays) {
      sample.emplace(name, view_of(array));
    }
    return sample;
  }

  template <typename Body>
  void use(const Body& body) {
    const WithoutGil released;
    const WriterLock turn(*this);
    if (!writer_) {
      reject("the writer is closed");
    }
    body(*writer_);
  }

  std::recursive_mutex mutex_;
  bool busy_ = false;
  std::optional<Writer> writer_;
};

}  // namespace

void bind_writer(nb::module_& module) {
  nb::class_<PythonWriter>(module, "Writer")
      .def(nb::init<const nb::bytes&, std::string_view, std::string>())
      .def("add", &PythonWriter::add)
      .def("add_batch", &PythonWriter::add_batch)
      .def("close", &PythonWriter::close);
}

}  // namespace dlcache::python
