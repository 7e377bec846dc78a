#include "dlcache/writer.hpp"

#include <mutex>

#include "bindings.hpp"
#include "store/schema.hpp"

namespace dlcache::python {
namespace {

using NamedArrays = std::vector<std::pair<std::string, InputArray>>;

class PythonWriter {
 public:
  PythonWriter(const nb::bytes& path, std::string_view options_json, std::string metadata) {
    const Json json = parse_json(options_json, "the options");
    WriterOptions options;
    std::vector<Json> described;
    Members members(json, "Writer");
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

  void add(const NamedArrays& arrays, const nb::bytes& key,
           const std::vector<std::string>& splits) {
    const std::string text = from_bytes(key);
    use([&](Writer& writer) { writer.add(views_of(arrays), text, splits); });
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
    const std::scoped_lock lock(mutex_);
    if (auto writer = std::exchange(writer_, std::nullopt); writer && publish) {
      writer->commit();
    }
  }

 private:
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
    const std::scoped_lock lock(mutex_);
    if (!writer_) {
      reject("the writer is closed");
    }
    body(*writer_);
  }

  std::mutex mutex_;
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
