#include "bindings.hpp"
#include "dataset/view_reader.hpp"
#include "dataset/views.hpp"
#include "store/schema.hpp"

namespace dlcache::python {
namespace {

using RowNumbers = nb::ndarray<const std::int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

Dataset open(const nb::bytes& path, std::string_view options_json,
             const std::optional<nb::bytes>& manifest) {
  const Json json = parse_json(options_json, "the options");
  DatasetOptions options;
  JsonMembers members(json, "Dataset");
  walk(members, options);
  const Path folder = from_bytes(path);
  const auto pinned = manifest ? std::optional(from_bytes(*manifest)) : std::nullopt;
  return without_gil([&] {
    return DatasetImpl::open(folder, pinned ? *pinned : read_manifest_text(folder), options);
  });
}

Dataset concat_datasets(const std::vector<Dataset>& datasets, std::string_view options_json) {
  const Json json = parse_json(options_json, "the options");
  ConcatOptions options;
  JsonMembers members(json, "concat");
  walk(members, options);
  return without_gil([&] { return concat(datasets, options); });
}

std::string identity(const Dataset& dataset) { return DatasetImpl::of(dataset)->full_identity(); }

/// The names that all subsets and views of a cache have in common, as JSON.
std::string names(const Dataset& dataset) {
  return dump_json({{"classes", dataset.classes()}, {"splits", dataset.splits()}});
}

std::string describe(const Dataset& dataset) {
  const DatasetImpl& impl = *DatasetImpl::of(dataset);
  JsonMembers members;
  if (impl.concatenation) {
    ConcatOptions options = impl.concatenation->options;
    walk(members, options);
  } else {
    DatasetOptions options = impl.options;
    walk(members, options);
  }
  Json json = {{"options", members.written()},
               {"identity", identity(dataset)},
               {"blended", impl.is_blended}};
  const auto& mapping = impl.mapping;
  json["view"] = mapping ? parse_json(mapping->description, "the view") : Json();
  for (const Field& field : dataset.fields()) {
    json["fields"].push_back(field_to_json(field));
  }
  return dump_json(json);
}

/// A subset's samples, as numbers in the cache.
nb::object subset_rows(const Dataset& dataset) {
  const DatasetImpl& impl = *DatasetImpl::of(dataset);
  if (!impl.is_subset) {
    return nb::none();
  }
  const Array numbers = make_array(DType::int64, {dataset.size()});
  for (std::int64_t index = 0; std::int64_t& number : numbers.values<std::int64_t>()) {
    number = impl.rows[index++];
  }
  return to_numpy(numbers);
}

nb::object read(const Dataset& dataset, std::int64_t index, std::string_view field,
                const std::vector<std::pair<std::int64_t, std::int64_t>>& bounds) {
  std::vector<Slice> region;
  region.reserve(bounds.size());
  for (const auto& [start, stop] : bounds) {
    region.push_back({start, stop});
  }
  return to_numpy(without_gil([&] { return dataset.read(index, field, region); }));
}

nb::list read_frames(const Dataset& dataset, std::int64_t index, std::string_view field) {
  const ViewReader reader(DatasetImpl::of(dataset), field);
  nb::list frames;
  for (const Array& frame : without_gil([&] { return reader.read_frames(index); })) {
    frames.append(to_numpy(frame));
  }
  return frames;
}

}  // namespace

void bind_dataset(nb::module_& module) {
  nb::class_<Dataset>(module, "Dataset")
      .def_static("open", open, nb::arg(), nb::arg(), nb::arg().none())
      .def_static("concat", concat_datasets)
      .def("parts",
           [](const Dataset& self) {
             const auto& parts = DatasetImpl::of(self)->concatenation;
             return parts ? parts->datasets : std::vector<Dataset>();
           })
      .def("is_view", [](const Dataset& self) { return DatasetImpl::of(self)->mapping != nullptr; })
      .def("size", &Dataset::size)
      .def("describe", describe)
      .def("identity", identity)
      .def("names", names)
      .def("metadata", &Dataset::metadata)
      .def("path",
           [](const Dataset& self) {
             return to_bytes(DatasetImpl::of(self)->cache->path().native());
           })
      .def("manifest",
           [](const Dataset& self) {
             return to_bytes(DatasetImpl::of(self)->cache->manifest_text());
           })
      .def("is_subset", [](const Dataset& self) { return DatasetImpl::of(self)->is_subset; })
      .def("subset_rows", subset_rows)
      .def("with_rows",
           [](const Dataset& self, const RowNumbers& rows) {
             return DatasetImpl::of(self)->with_rows({rows.data(), rows.data() + rows.size()});
           })
      .def("subset", [](const Dataset& self,
                        const RowNumbers& rows) { return self.subset({rows.data(), rows.size()}); })
      .def("key", [](const Dataset& self, std::int64_t index) { return to_bytes(self.key(index)); })
      .def("shape", &Dataset::shape)
      .def("read", read)
      .def("read_frames", read_frames)
      .def("view",
           [](const Dataset& self, std::string_view json) {
             return without_gil(
                 [&] { return make_view(self, view_from_json(parse_json(json, "the view"))); });
           })
      .def("beneath",
           [](const Dataset& self) {
             return DatasetImpl::as_dataset(DatasetImpl::of(self)->mapping->beneath);
           })
      .def("column", [](const Dataset& self, std::string_view field) {
        return to_numpy(without_gil([&] { return self.column(field); }));
      });
}

}  // namespace dlcache::python
